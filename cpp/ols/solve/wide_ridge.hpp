// A ridge with more columns than rows, solved in the space of the rows.
//
// With a = W·resid, the penalised slopes are X'a / ridge. So a and the other coefficients u solve
//
//     (X·X' / ridge + 1 / W)·a + U·u = y        U'a = 0
//
// where U has the columns without a penalty. A constraint is one more row, of infinite weight. The
// matrix is factored by a QR, and the solution is refined on the rows in double-double.
#pragma once

#include "base/double_double.hpp"
#include "ols/rows/scaled_rows.hpp"
#include "ols/solve/refinement.hpp"

namespace lw::ols {

class WideRidge {
 public:
  static bool suits(const ScaledRows& design, const Restrictions& given);

  // Each fails where rounding leaves the fit in doubt. The rows must be held, and `given` in their
  // units. They keep the residuals of the solution.
  bool factor(const ScaledRows& design, const Restrictions& given);
  std::optional<Solution> solve(const ScaledRows& design);

  // Set by factor. The first has no inverse but for its norms, and no condition number.
  Factorisation qr;
  std::vector<double> leverage;  // by row of the sample

 private:
  using Vector = std::vector<double>;
  using Exact = DoubleDouble<double>;

  double entry(const ScaledRows& design, const Restrictions& given, Index row, int column) const;
  void divide_by_transpose(Vector& values) const;
  Index unpenalised_count() const { return std::ssize(unpenalised_); }
  TriangleView mixing() const { return {mixing_.data(), unpenalised_count(), unpenalised_count()}; }
  double take_step(Vector misses, Vector imbalances);
  double find_slopes(const ScaledRows& design, const Restrictions& given, Vector& imbalances);
  Vector find_misses(const ScaledRows& design, const Restrictions& given, const Lanes* y);
  bool iterate(const ScaledRows& design, const Restrictions& given, const Lanes* y);
  void assume_full_rank(const ScaledRows& design, const Restrictions& given);

  std::vector<Exact> coefficients_;  // by column
  Vector residuals_;
  std::vector<Index> rows_;  // of the sample, that have weight. The constraints count after them
  std::vector<int> penalised_, unpenalised_;
  Triangle r_;
  // The QR of U divided by R's transpose: orthonormal columns, and their row-major triangle.
  Vector basis_, mixing_;
  std::vector<Exact> duals_, unpenalised_values_;  // a and u
};

}  // namespace lw::ols
