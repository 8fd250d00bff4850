// The pass behind a robust covariance. It sums the squares of the rows' scores, or of their totals
// in each cluster or run of times.
#pragma once

#include "ols/report/sandwich.hpp"
#include "ols/rows/scaled_rows.hpp"
#include "ols/solve/fit.hpp"

namespace lw::ols {

struct ScoreSums {
  // For each way of the clusters, or else once: the upper triangle of a row-major square.
  std::vector<std::vector<double>> squares;
  std::array<double, 3> cluster_counts{};  // of each way, or under HAC the distinct times
  // Under HC2 and HC3: the rows of leverage 1 in the orthonormal basis, one after another, and
  // whether any leverage is as near to 1 as a spike's.
  std::vector<double> unmeasured_rows;
  bool has_little_room = false;

  void merge(const ScoreSums& other);
};

// For each way, what is known of each cluster. One thread uses it for one fit after another.
struct ClusterMemory {
  struct Entry {
    Index last_row, slot;
  };
  std::array<std::unique_ptr<Entry[]>, 3> entries;
  std::array<Buffer, 3> waiting;  // for SumOfSquares
};

// The scores are in the orthonormal basis. With a `readout` they are of its coefficients instead,
// whose variances are then sums of squares in which nothing cancels.
ScoreSums sum_scores(const ScaledRows& rows, const Fit& fit, const Readout<double>* readout,
                     const Clusters& clusters, ClusterMemory& memory);

}  // namespace lw::ols
