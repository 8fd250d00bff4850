// Single fits at rows that they were not made from.
#pragma once

#include <mutex>

#include "base/parallel.hpp"
#include "linalg/dependence.hpp"
#include "model/panel.hpp"
#include "ols/rows/powers.hpp"

namespace lw::ols {

// The sum of each entry of a row of [1 X] times coefficient(column), where x(k) is regressor k and
// `one` the first entry. With a shift, the row has the powers of u. V may be lanes of rows, or of
// fits.
template <class V>
DoubleDouble<V> row_product(const V& one, auto x, const Shift* shift, int columns,
                            auto coefficient) {
  if (!shift) {
    DoubleDouble<V> total = any(one != 1.0) ? one * coefficient(0) : coefficient(0);
    for (int j = 1; j < columns; ++j) total += x(j - 1) * coefficient(j);
    return total;
  }
  const DoubleDouble<V> u = (*shift)(x(0));
  DoubleDouble<V> total = coefficient(columns - 1);
  for (int j = columns - 2; j >= 0; --j) {
    total = u * total;
    total += coefficient(j);
  }
  return total;
}

// A row of [1 X], or with a shift, of the powers of u.
struct DesignRow {
  const Regressors& x;
  Index row, target;
  const Shift* shift;
  double one = 1;  // in a combination of the coefficients, the intercept's share

  double operator[](int column) const {
    if (column == 0) return one;
    return shift ? std::pow((*shift)(x(row, target)).high, column) : x(row, target, column - 1);
  }

  // The sum of each entry times coefficient(column), for one fit or for lanes of them.
  template <class Coefficient>
  auto dot(int columns, Coefficient coefficient) const {
    using V = decltype(coefficient(0).high);
    return row_product(
        V(one), [&](int k) { return V(x(row, target, k)); }, shift, columns, coefficient);
  }
};

// Of a row outside the fit. NaN where y is not finite.
inline double residual_of(double y, const DoubleDouble<double>& fitted) {
  const double residual = (y - fitted.high) - fitted.low;
  return is_finite(residual) ? residual : kNaN;
}

// The null vectors of many fits in one array. Only their nonzero terms are kept, and once for all
// targets that share a design. A fit's entry is its slack (see NullProduct) and its number of
// vectors, and then for each vector, how many nonzero terms it has, and their columns and values.
// The first entry has no vectors.
class NullTable {
 public:
  // Returns where the entry starts. Column j of the design was divided by 2^exponents[j].
  Index add(const Dependence& dependence, const std::vector<int>& exponents);
  const std::vector<double>& entries() const { return entries_; }

  static bool determines(const double* entry, const DesignRow& row);

 private:
  std::mutex mutex_;
  std::vector<double> entries_{0, 0};
};

// The planes that `ols` left for this, each of (group, target).
//
// The variance at a row x is q·meat·q', for q = (x - origin)·root and the meat of a sandwich
// covariance. For the classical covariance it is q·q'.
// From `coef_cov` it would lose twice the digits that a level or a near dependence costs.
//
// A robust variance below floor·q·q' is only rounding. It is then the second plane of the floor:
// NaN for sums over clusters, and else 0. Under HC2 and HC3 the rows of `unmeasured` are the
// directions whose noise no residual shows, and a variance is NaN where its product with one is
// over |q|.
struct Solutions {
  const double* planes;  // kSolution
  const double* shifts;  // kShift, or absent
  const Index* null_starts;
  const double* null_table;
  const double *origins, *roots, *meats, *floors, *unmeasured;  // each may be absent
  Index groups, targets;
  int columns;

  Shift shift_of(Index fit) const {
    return shifts ? Shift{shifts[fit], shifts[groups * targets + fit]} : Shift{};
  }
};

// Writes (row, target), and with roots a second plane of standard errors.
// `groups` has each row's or -1 for none, and is absent if there is but one. `ones` has each
// row's entry in the intercept's column, and is absent if those are 1.
void predict(const Solutions& fits, const Regressors& x, const Strided& ones, Index rows,
             const Index* groups, double* values, Threads threads);

// Rough cost, for choosing threads.
double nanoseconds_to_predict(const Solutions& fits, Index rows);

}  // namespace lw::ols
