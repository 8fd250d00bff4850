// Sorting the rows of each group by time.
#pragma once

#include "groups/sorting.hpp"

namespace lw {

// The time of each row. Polars stores dates in 32 bits, and a wider copy would cost a pass.
using Ticks = std::variant<const Index*, const std::int32_t*>;

// The rows of each group must ascend in `grouping`, and those of one time stay in that order. The
// result has no edges, which do not change; and nothing at all if no row has to move.
SortedRows sort_by_time(const Grouping& grouping, Ticks ticks, Threads threads);

}  // namespace lw
