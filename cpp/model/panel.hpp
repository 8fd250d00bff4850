// The inputs of a regression, as every solver reads them.
#pragma once

#include <span>

#include "support/strided.hpp"

namespace lw {

struct Panel {
  Strided y;        // (row, target)
  Strided x;        // (row, target, regressor)
  Strided weights;  // (row, target), or absent
  Index rows = 0;
  Index targets = 0;
  int regressors = 0;

  bool shares_design() const { return x.stride[1] == 0 && weights.stride[1] == 0; }
};

// Rows sorted by group, then by time. A *position* counts rows in that order.
struct Grouping {
  const Index* order = nullptr;  // the row at each position; absent where they are equal
  std::span<const Index> edges;  // each group's first position, then the number of rows

  Index row(Index position) const { return order ? order[position] : position; }
  Index groups() const { return Index(edges.size()) - 1; }
};

// For each way of clustering, each row's cluster, counted from 0. Two keys have a third way: both.
// Under HAC the clusters are the times, if any of them repeats.
struct Clusters {
  const Index* codes = nullptr;  // (way, row)
  Index ways = 0, rows = 0;

  Index of(Index way, Index row) const { return codes[way * rows + row]; }
};

// Singular values of the scaled design below this share of the largest count as zero.
template <class V>
inline V rank_tolerance(const V& effective_rows) {
  return kEpsilon * max(effective_rows, 16.0);
}

}  // namespace lw
