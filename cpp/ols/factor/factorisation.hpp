// The second stage: from the triangle of a design to its rank, and to what solves with it. Without
// bounds none of it depends on the values of y, so targets with the same rows share it.
#pragma once

#include "linalg/dependence.hpp"
#include "ols/factor/inverse.hpp"
#include "ols/rows/passes.hpp"
#include "restricted/uniqueness.hpp"

namespace lw::ols {

struct Rank {
  Dependence dependence;
  std::vector<int> kept;  // columns of a full-rank design with the same span
  double value = 0;       // less the constraints
  // As it is reported, or NaN if that was not asked for.
  double condition_number = kNaN;
  double kept_condition = 0;  // of what is solved, or a bound on that
  // Under bounds: other slopes fit as well, but the dependence does not say which.
  bool has_unnamed_dependence = false;

  bool is_full() const { return dependence.dropped.empty() && !has_unnamed_dependence; }
};

struct Constant {
  bool is_spanned = false;
  // By column. Without an intercept and at full rank: slopes whose fitted values are 1, or zeros.
  std::vector<double> slopes;
};

// A ridge and constraints as rows under the triangle.
struct Stacked {
  explicit Stacked(Restrictions scaled)
      : given(std::move(scaled)), stacking({given.columns - 1}), normals({0}) {}

  Restrictions given;  // in the stored units
  Stacking<kAnyRegressors, double> stacking;
  std::vector<double> r, whole_t;  // the triangle with their rows, and its T
  // The constraints times that T. Its column k + 1 is T's column k.
  OrthogonalRows<kAnyRegressors, double> normals;
  std::vector<double> bounded_slopes;  // under bounds, by column: those that the active set found
};

struct Factorisation {
  Rank rank;
  Constant constant;
  Inverse<double> inverse;  // which leaves out the directions that constraints fix
  std::optional<Stacked> stacked;
};

// What factorising needs beside the rows. One thread uses it for one fit after another.
struct FactorMemory {
  explicit FactorMemory(const Options& options, bool wants_condition)
      : scaled(options.method), wants_condition(wants_condition) {}

  Triangle triangle, reduced;
  ScaledTriangle scaled;
  bool wants_condition;  // which takes an SVD, and changes no other result
};

// Each takes the triangle that RowPasses::factor has left in `memory`.
Factorisation factorise(const RowPasses& rows, FactorMemory& memory);
// Under a ridge or constraints.
Factorisation factorise_restricted(const RowPasses& rows, FactorMemory& memory);
// The same, but it leaves the constant unknown.
Factorisation factorise_stacked(const RowPasses& rows, FactorMemory& memory);
// Under bounds, from the triangle with y. It fixes the slopes that the bounds hold, and gives
// nothing if float64 has no such fit. The search begins at any `start`, by column.
std::optional<Factorisation> factorise_within_bounds(const RowPasses& rows, FactorMemory& memory,
                                                     std::span<const double> start);

// Their parts. `r` is laid out as that triangle is. Its rows and columns that are `left_out` must
// be zero.
Rank find_rank(const RowPasses& rows, const double* r, const ColumnSet& left_out,
               FactorMemory& memory);
Constant find_constant(const RowPasses& rows, const Rank& rank, FactorMemory& memory);
Inverse<double> invert(const RowPasses& rows, const double* r, std::span<const int> kept,
                       FactorMemory& memory);

// A bound on the condition number below which the rank rule needs no SVD. It is far from the rule's
// own limit, and low enough that no choice which looks at the condition would change.
template <class C>
MaskOf<C> is_clearly_full(const C& condition_bound, const C& loosest_tolerance) {
  constexpr double kWorstCondition = 1e7, kMargin = 8;
  return condition_bound < kWorstCondition && condition_bound * loosest_tolerance * kMargin < 1.0;
}

// Whether so much is `left` of the ones, as a share of their norm, that the regressors cannot span
// a constant. A bound on the least singular value then spares finding it.
template <class C>
MaskOf<C> clearly_lacks_constant(const C& left, const C& condition, const C& loosest_tolerance,
                                 int columns) {
  return left > 4.0 * columns * loosest_tolerance * condition;
}

}  // namespace lw::ols
