// Sorting rows into groups by counting, once their keys have codes.
#pragma once

#include "groups/numbering.hpp"

namespace lw {

// What a Grouping views.
struct SortedRows {
  Owned<Index> order, positions, edges;
};

// Each code belongs to the group groups[code]. Those count from 0, and leave no number out. Rows
// keep their order within a group. The result has no `order`, and `positions` only if rows move.
SortedRows sort_rows(const Runs& runs, std::span<const Index> groups, Threads threads);

// The place of each value among them all, were they sorted. They are distinct, from 0 to below
// `limit`.
Owned<Index> rank_distinct(std::span<const Index> values, Index limit);

// The rows at some ascending positions, from the position of each row. This takes far less time
// than finding all of the order.
Owned<Index> find_rows(std::span<const Index> positions_of_rows, std::span<const Index> wanted,
                       Threads threads);

}  // namespace lw
