#include "ols/factor/wide_rank.hpp"

#include "linalg/golub_kahan.hpp"
#include "linalg/gram_schmidt.hpp"

namespace lw::ols {

WideRank find_wide_rank(const ScaledRows& rows, const Restrictions* constraints) {
  const Block<Lanes>& whole = rows.whole();
  const double* const roots = doubles(whole.roots);
  std::vector<Index> weighted;
  for (Index i = 0; i < whole.packs * kLanes; ++i) {
    if (roots[i] > 0) weighted.push_back(i);
  }
  const Index size = std::ssize(weighted);
  const auto entry = [&](Index row, int j) {
    return (doubles(whole.column(j))[row] + rows.absorbed_level(j)) * roots[row];
  };

  // Each column gets a norm of 1, or less by as much as its tolerance is looser.
  const double tolerance = rank_tolerance(rows.counts.effective_rows);
  std::vector<double> scales(rows.columns);
  for (int j = 0; j < rows.columns; ++j) {
    double squares = 0;
    for (const Index i : weighted) squares += std::pow(entry(i, j), 2);
    const double looseness = rows.options.precision.tolerance_of(j, tolerance) / tolerance;
    scales[j] = 1 / ((squares > 0 ? std::sqrt(squares) : 1) * looseness);
  }
  const int count = constraints ? constraints->constraints() : 0;
  std::vector<double> normals(Index{count} * rows.columns);  // orthonormal, on those columns
  for (int c = 0; c < count; ++c) {
    const std::span normal = std::span(normals).subspan(Index{c} * rows.columns, rows.columns);
    for (int j = 1; j < rows.columns; ++j) normal[j] = constraints->row(c)[j] * scales[j];
    remove_span({normals.data(), normal.data()}, normal);
    const double length = std::sqrt(inner_product(normal, normal));
    for (double& value : normal) value = length > 0 ? value / length : 0;
  }

  Triangle r;
  GolubKahan values;
  // Of the columns from `first_column` on, with so many of the constraints under them.
  const auto rank_of = [&](int first_column, int under) {
    const Index all = size + under;
    r.reset(all, all, Method::kAuto);
    r.add_rows(rows.columns - first_column,
               [&](Index place, Index first, Index length, double* to) {
                 for (Index i = 0; i < length; ++i) {
                   const int j = int(first_column + first + i);
                   to[i] = place < size ? entry(weighted[place], j) * scales[j]
                                        : normals[(place - size) * rows.columns + j];
                 }
               });
    values.reduce(r.data(), all, all);
    return values.count_at_least(tolerance * max(values.value(0), 1.0));
  };
  const Index rank = rank_of(rows.intercept() ? 0 : 1, count);
  const double of_effects = rows.absorbed ? rows.absorbed->rank - 1 : 0;
  WideRank found{.rank = double(rank - count) + of_effects, .spans_constant = true};
  if (rows.intercept()) return found;
  const Index of_data = count == 0 ? rank : rank_of(1, 0);
  found.spans_constant = of_data == size || rank_of(0, 0) <= of_data;
  return found;
}

}  // namespace lw::ols
