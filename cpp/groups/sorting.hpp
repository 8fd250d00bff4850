// Sorting rows into groups by counting, once their keys have codes.
#pragma once

#include "groups/numbering.hpp"

namespace lw {

// What a Grouping views. The first two are absent where the rows lie in order already.
struct SortedRows {
  Owned<Index> order, positions, edges;
};

// Each code belongs to the group groups[code]. Those count from 0, and leave no number out. Rows
// keep their order within a group.
SortedRows sort_rows(const Runs& runs, std::span<const Index> groups, Threads threads);

// The place of each value among them all, were they sorted. They are distinct, from 0 to below
// `limit`.
Owned<Index> rank_distinct(std::span<const Index> values, Index limit);

}  // namespace lw
