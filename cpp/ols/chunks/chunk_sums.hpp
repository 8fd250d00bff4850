// What a fit needs of some rows that are not in memory together with the others.
//
// A first pass factors each chunk, and those triangles merge. That gives a solution as good as a
// QR's. A second pass measures it on each chunk, for one step of refinement and for the statistics.
#pragma once

#include "model/peak.hpp"
#include "ols/report/residual_sums.hpp"
#include "ols/report/scores.hpp"

namespace lw::ols {

struct ChunkSums {
  // Empty.
  ChunkSums(const Options& options, int columns);

  // Takes the rows of a later chunk, from the same pass.
  void merge(const ChunkSums& later);

  // As numbers, to travel between processes. How many there are depends on the arguments above.
  Index size() const;
  void write(double* to) const;
  void read(const double* from);

  bool intercept;
  int columns;

  // From the first pass.
  RowCounts counts;
  Transform transform;
  double lightest_root = kInfinity;  // of the weights, in the stored units
  bool y_varies = false;
  std::vector<double> r;  // of RowPasses::factor with y, and then a row for its leftover

  // From the second, in the units of the merged first. All columns count, in order.
  bool is_measured = false;
  Misfit<double> misfit;
  ResidualSums<double> residual_sums;
  ScoreSums scores, coefficient_scores;  // under a robust `cov`
  std::vector<Peak<double>> peaks;       // where a spike could matter

  double& entry(Index i, Index j) { return r[i * (columns + 1) + j]; }
  double entry(Index i, Index j) const { return r[i * (columns + 1) + j]; }
  // Adds its rows, and so makes `triangle` that of both.
  void add_to(Triangle& triangle, bool with_y) const;
  void take_triangle(const Triangle& triangle);

 private:
  void for_each_number(auto visit);
  double size_of(int place) const;
  void move_to(const Transform& other);
  void merge_factor(ChunkSums later);
};

}  // namespace lw::ols
