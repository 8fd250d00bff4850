// Least squares with numpy.linalg.lstsq's meaning.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/strided.hpp"
#include "linalg/golub_kahan.hpp"
#include "linalg/slabbed_qr.hpp"
#include "linalg/svd.hpp"
#include "linalg/triangular.hpp"

namespace lw {

// a·x = b. Complex entries have their imaginary part at index 1 of the third axis.
struct System {
  Strided a, b;
  Strided root_weights;  // float64, or absent
  Index rows = 0, columns = 0, sides = 0;
  bool complex = false;
  bool needs_values = true;  // if not, the singular values are NaN where a bound shows full rank

  Index x_size() const { return columns * sides * parts(); }
  Index value_count() const { return std::min(rows, columns); }
  Index parts() const { return complex ? 2 : 1; }
  // Of `a` alone, and not conjugated.
  System transposed() const {
    return {{a.data, a.single, {a.stride[1], a.stride[0], a.stride[2]}},
            {},
            {},
            columns,
            rows,
            0,
            complex};
  }
};

// Where the pseudo-inverse of a matrix goes. Its entry (i, j) starts at data[i * row_step + j *
// column_step], and any imaginary part follows the real one.
struct InverseView {
  double* data;
  Index row_step, column_step;

  // Writes part of a row. entry_at(i) is for i below `count`, along an even row of the real form.
  void write(Index row, Index first, Index count, Index parts, auto entry_at) const {
    const Index step = column_step;
    if (parts == 1) {
      double* const to = data + row * row_step + first * step;
      for (Index j = 0; j < count; ++j) to[j * step] = entry_at(j);
      return;
    }
    double* const to = data + row * row_step + first / 2 * step;
    for (Index j = 0; j < count / 2; ++j) {
      to[j * step] = entry_at(2 * j);
      to[j * step + 1] = -entry_at(2 * j + 1);
    }
  }
};

struct Solution {
  double* x;  // (column, side), with real and imaginary parts side by side
  double* residuals;
  double* singular_values;
};

// Reflections square their entries, so sizes beyond this or its reciprocal are scaled first.
inline constexpr double kModerate = 0x1p100;

// Smaller singular values are too near underflow, and could make a solution overflow.
inline constexpr double kLeastRcond = 1e-60;

// What NumPy makes of the user's `rcond`. The reference, which runs without the core, has this rule
// in Python.
inline double effective_rcond(std::optional<double> given, const System& system) {
  if (!given) return kEpsilon * double(std::max(system.rows, system.columns));
  return *given > 0 && *given < 1 ? *given : kEpsilon / 2;  // LAPACK's machine precision
}

// A bound on the rounding of a tall factor of so many rows, as a share of its largest singular
// value.
double rounding_of_factor(Index rows, Method method);

// Whether a triangle with those sums of squares, its own and its inverse's, has no singular value
// near the `cutoff` or the `rounding`. R is a double or Lanes.
template <class R>
MaskOf<R> has_clear_rank(const R& squares, const R& squares_of_inverse, double cutoff,
                         double rounding) {
  constexpr double kMargin = 4;  // for the rounding of the inverse
  const R most_condition = sqrt(squares * squares_of_inverse);
  return kMargin * most_condition * max(cutoff, rounding + 4 * kEpsilon) < 1.0;
}

// Keeps its memory from one system to the next. Failures are std::domain_error.
// A complex system is solved in its real form; see Reflections.
class LeastSquares {
 public:
  LeastSquares(double rcond, Method method)
      : rcond_(std::max(rcond, kLeastRcond)), method_(method) {}

  // Returns the rank.
  Index solve(const System& system, const Solution& solution, Threads threads);
  // The pseudo-inverse of an `a` that is not wide, with no sides or weights. Returns the rank.
  Index solve(const System& system, const InverseView& inverse, Threads threads);

 private:
  void start(const System& system, Threads threads);
  void fill(Index column, Index first, Index count, double* to) const;
  void fill_row(Index row, Index first, Index count, double* to) const;
  SlabbedQr::Shape shape_with(Index sides, bool keeps_q) const;
  void factor(bool keeps_q);
  bool is_well_scaled() const;
  bool choose_scales();
  Index solve_tall(double* residuals);
  Index solve_wide(double* residuals);
  // `load` puts the right-hand sides in x_, where this leaves the solutions. Returns the rank.
  Index solve_square(const TriangleView& r, Index sides, const std::function<void()>& load,
                     double* residuals);
  bool has_clear_rank(const TriangleView& r, double squares_of_inverse) const;
  Index count_rank() const;
  double rounding_of_factor() const;
  Index count_doubtful(Index rank) const;
  void measure_again(const Svd& svd);
  bool substitute(const TriangleView& r, Index sides, const double* residuals);
  void write(const Solution& solution) const;

  double rcond_;
  Method method_;
  System system_;
  Threads threads_;
  Index parts_ = 1, rows_ = 0, columns_ = 0;  // of the real system
  // Powers of two that bring a, and each side, near 1. Empty where none is needed.
  std::vector<int> exponents_;
  std::vector<double> x_, values_;
  SlabbedQr qr_;
  GolubKahan golub_kahan_;
};

}  // namespace lw
