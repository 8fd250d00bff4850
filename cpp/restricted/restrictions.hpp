// A ridge, linear constraints and bounds on the slopes, apart from any data.
#pragma once

#include <span>
#include <vector>

#include "simd/lanes.hpp"

namespace lw {

// Solves each equation for one slope, its pivot, and takes that slope out of the others. An
// equation has its right-hand side and then an entry for each slope. Its pivot is the one whose
// entry times `weakness` is largest. Returns their columns, with 0 where that is 0 for all.
std::vector<int> eliminate(std::span<double> equations, std::span<const double> weakness);

// Arrays are indexed by column, so their entry 0, the intercept's, means nothing.
struct Restrictions {
  // Each of these may be empty. `ridge` has one number for each regressor, `constraints` has rows
  // of [A b], and `bounds` the lower ones and then the upper.
  // Throws std::invalid_argument where no slopes satisfy them.
  Restrictions(int regressors, std::span<const double> ridge, std::span<const double> constraints,
               std::span<const double> bounds);

  // A slope that the data hardly determine may start far from where the constraints put it, and
  // each pass toward them gains at most 16 digits.
  static constexpr int kMostPasses = 20;
  // BoundedFit takes the cube of the columns in each round. From so many on, an ActiveSet is the
  // faster way even beside constraints.
  static constexpr int kManyColumns = 24;
  // The share of its terms by which a constraint may miss.
  double rounding() const { return kEpsilon * (1 + columns / 4.0); }

  bool has_bounds() const { return !low.empty(); }
  int constraints() const { return int(sides.size()); }
  const double* row(int constraint) const { return &rows[std::size_t(constraint) * columns]; }
  bool is_pinned(int column) const { return pinned[column] == pinned[column]; }
  // How many fewer rows than coefficients may do.
  int spared_rows() const;

  // Whether slopes satisfy the constraints, each to that share of its terms.
  template <class V>
  [[gnu::noinline]] MaskOf<V> holds(const V* slopes, double share = 1e-10) const {
    // Each constraint has some of the rounding of the others.
    V excess = 0.0, all_sizes = 0.0;
    for (int c = 0; c < constraints(); ++c) {
      V miss = sides[c], size = abs(miss);
      for (int j = 1; j < columns; ++j)
        miss = miss - row(c)[j] * slopes[j], size += abs(row(c)[j] * slopes[j]);
      excess += max(V(0.0), abs(miss) - share * size), all_sizes += size;
    }
    return excess == 0.0 || excess < 64 * kEpsilon * all_sizes;
  }

  // For a design whose column j, whose y and whose root weights were divided by 2 to these powers.
  Restrictions scaled(const std::vector<int>& exponents, int y_exponent, int weight_exponent) const;
  // Those of some slopes, by column, where all others are 0. Throws as the constructor does.
  Restrictions of_slopes(std::span<const int> some) const;
  // Adds a constraint on one slope.
  void hold(int column, double value);

  int columns;
  std::vector<double> ridge;             // zero where there is none
  std::vector<double> rows, sides;       // of the constraints, less any that follow from the others
  std::vector<double> pinned;            // the value of a slope that the constraints fix, or NaN
  std::vector<double> low, high, start;  // with bounds. The last satisfies everything

 private:
  void keep_independent(std::span<const double> constraints);
  void add_constraint(const double* entries, double side);
  bool find_sparse_start();
  void find_start();
};

}  // namespace lw
