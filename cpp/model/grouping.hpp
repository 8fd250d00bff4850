// Which rows belong together: groups, clusters and the levels of fixed effects.
#pragma once

#include <cassert>
#include <span>

#include "simd/numbers.hpp"

namespace lw {

// Rows sorted by group, then by time. A *position* counts rows in that order. Where the two differ,
// at least one of `order` and `positions` is there. A single fit and a sweep have `order`.
struct Grouping {
  const Index* order = nullptr;      // the row at each position
  std::span<const Index> edges;      // each group's first position, then the number of rows
  const Index* positions = nullptr;  // of each row

  bool is_in_order() const { return !order && !positions; }
  Index row(Index position) const {
    assert(order || !positions);
    return order ? order[position] : position;
  }
  Index groups() const { return Index(edges.size()) - 1; }
};

// Each row's level of some keys, as a number below `most_levels`.
struct Keys {
  static constexpr Index kNull = -1;  // only in fixed effects, where it leaves the row out

  const Index* codes = nullptr;  // (way, row)
  Index ways = 0, rows = 0, most_levels = 0;
  bool has_nulls = false;

  Index of(Index way, Index row) const { return codes[way * rows + row]; }
};

// Two keys have a third way: both. Under HAC the clusters are the times, if any of them repeats.
using Clusters = Keys;

}  // namespace lw
