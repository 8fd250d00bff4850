#include "ols/factor/wide_rank.hpp"

#include "linalg/golub_kahan.hpp"

namespace lw::ols {

WideRank find_wide_rank(const ScaledRows& rows) {
  const Block<Lanes>& whole = rows.whole();
  const double* const roots = doubles(whole.roots);
  std::vector<Index> weighted;
  for (Index i = 0; i < whole.packs * kLanes; ++i) {
    if (roots[i] > 0) weighted.push_back(i);
  }
  const Index size = std::ssize(weighted);

  // Each column gets a norm of 1, or less by as much as its tolerance is looser.
  const double tolerance = rank_tolerance(rows.counts.effective_rows);
  std::vector<double> scales(rows.columns);
  for (int j = 0; j < rows.columns; ++j) {
    double squares = 0;
    for (const Index i : weighted) squares += std::pow(doubles(whole.column(j))[i] * roots[i], 2);
    const double looseness = rows.options.precision.tolerance_of(j, tolerance) / tolerance;
    scales[j] = squares > 0 ? 1 / (std::sqrt(squares) * looseness) : 0;
  }

  Triangle r;
  r.reset(size, size, Method::kAuto);
  GolubKahan values;
  const auto rank_with = [&](int first_column, int count) {
    r.add_rows(count, [&](Index place, Index first, Index length, double* to) {
      const Index row = weighted[place];
      for (Index i = 0; i < length; ++i) {
        const int j = int(first_column + first + i);
        to[i] = doubles(whole.column(j))[row] * roots[row] * scales[j];
      }
    });
    values.reduce(r.data(), size, size);
    return values.count_at_least(tolerance * max(values.value(0), 1.0));
  };
  if (rows.intercept()) return {double(rank_with(0, rows.columns)), true};
  const Index rank = rank_with(1, rows.columns - 1);
  return {double(rank), rank == size || rank_with(0, 1) <= rank};
}

}  // namespace lw::ols
