// Sorting the rows of each group by time.
#pragma once

#include "groups/sorting.hpp"
#include "model/ticks.hpp"

namespace lw {

// The rows of each group must ascend in `grouping`, and those of one time stay in that order. The
// result has no edges, which do not change; and nothing at all if no row has to move.
SortedRows sort_by_time(const Grouping& grouping, Ticks ticks, Threads threads);

}  // namespace lw
