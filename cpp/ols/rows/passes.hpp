// What the later stages know of a regression's rows, wherever those are: some facts about them, and
// the passes over them.
#pragma once

#include <optional>

#include "linalg/triangle.hpp"
#include "model/peak.hpp"
#include "ols/rows/misfit.hpp"
#include "ols/rows/powers.hpp"
#include "ols/rows/sample.hpp"

namespace lw::ols {

struct RowCounts {
  double nobs = 0, weighted_rows = 0, effective_rows = 0, relevance_scale = 1;
  Index newest_row = 0, heaviest_row = 0;  // in the sample, among the usable ones
  double lightest_weight = kInfinity;      // above 0, as it was given
  bool has_wide_weights = false;
};

// Weights are wide if the lightest is below this share of the heaviest.
inline constexpr double kWideWeights = 0x1p-16;
// Weighted columns between this and its inverse need no scaling: no square leaves float64's range.
inline constexpr double kModerateSize = 0x1p60;

template <class V>
MaskOf<V> is_moderate(const V& size) {
  return size > 1 / kModerateSize && size < kModerateSize;
}

// From the user's units to those of the stored values, which are the true ones over 2^exponent.
struct Transform {
  std::vector<int> exponents;  // by column
  int y_exponent = 0, root_weight_exponent = 0;
  Shift shift;  // of powers
  // The heaviest row, from which the others are measured. Only an intercept can take that up, so
  // `origin` has zeros without one, and for its own column.
  std::vector<double> origin;
  double y_origin = 0, heaviest_root = 1;

  double y_unit() const { return times_power_of_two(1, y_exponent); }
  // A coefficient of that column is its stored value times 2 to this power.
  int exponent_of_slope(int column) const { return y_exponent - exponents[column]; }
};

struct Factorisation;

class RowPasses {
 public:
  RowPasses(const Options& options, const Absorbed* absorbed, int columns, Index group)
      : options(options),
        absorbed(absorbed),
        restrictions(options.restrictions_of(group)),
        columns(columns),
        fewest_rows(options.fewest_rows(columns - 1, group)) {}
  RowPasses(const RowPasses&) = delete;
  virtual ~RowPasses() = default;

  // The QR of the weighted columns, measured from the origin. Without an intercept the ones go
  // last, where they show whether the rest span a constant. Any y comes after them, as a side.
  virtual void factor(bool with_y, Triangle& triangle) const = 0;
  virtual Start<double> start(std::span<const int> of_columns) const = 0;
  // `sizes` may be null. They make it quicker where the rows `are_at_hand`.
  virtual Misfit<double> measure(std::span<const int> of_columns,
                                 const DoubleDouble<double>* coefficients,
                                 const TermSizes<double>* sizes) const = 0;
  virtual bool are_at_hand() const = 0;
  // The most by which one row of a regressor exceeds the others; see Peak::ratio.
  virtual double spike_ratio() const = 0;
  // The last resort; see solve/rotations.cpp. It writes the coefficients of the kept columns, and
  // returns the SSE with any penalty. Where the rows are not at hand it gives nothing if the
  // refined coefficients will do, and else NaN for all.
  virtual std::optional<double> solve_by_rotations(const Factorisation& qr,
                                                   DoubleDouble<double>* coefficients) const = 0;

  bool intercept() const { return options.intercept; }
  bool has_powers() const { return options.degree.has_value(); }
  Centred<double> centred(std::span<const int> some) const {
    return {some, transform.origin.data()};
  }
  // Of the weights above 0, in the stored units.
  double lightest_root() const {
    return times_power_of_two(std::sqrt(counts.lightest_weight), -transform.root_weight_exponent);
  }
  // What fixed effects took out of a regressor, as a constant in the stored units.
  double absorbed_level(int j) const {
    return absorbed && j > 0 ? std::ldexp(absorbed->levels[j], -transform.exponents[j]) : 0;
  }
  // The shift of powers, but of x before it was measured from Options::x_origin.
  Shift raw_shift() const {
    const Shift& shift = transform.shift;
    return {shift.scale, fma(options.x_origin, shift.scale, shift.offset)};
  }
  // In the stored units.
  Restrictions scaled_restrictions() const {
    return restrictions->scaled(transform.exponents, transform.y_exponent,
                                transform.root_weight_exponent);
  }

  const Options& options;
  const Absorbed* absorbed;          // or absent
  const Restrictions* restrictions;  // in the user's units, or absent
  int columns;
  int fewest_rows;  // that can determine the coefficients
  RowCounts counts;
  Transform transform;
};

inline double worst_ratio(std::span<const Peak<double>> peaks) {
  double most = 0;
  for (const Peak<double>& peak : peaks) most = max(peak.ratio(), most);
  return most;
}

// The column at a place in RowPasses::factor's triangle.
inline int column_at(Index place, int columns, bool intercept) {
  return int(intercept ? place : (place + 1) % columns);
}

}  // namespace lw::ols
