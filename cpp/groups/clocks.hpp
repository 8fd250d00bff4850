// A timeline's clocks, and what is found on them in one pass over each group. A clock is indexed by
// position.
#pragma once

#include <variant>

#include "groups/passes.hpp"
#include "model/ticks.hpp"

namespace lw {

// The month or the business day that each day counts as.
struct Calendar {
  Ticks counts{};       // absent where the ticks themselves are the clock
  Index days = 0;       // that it has, from the first on. Every row's is among them
  Index first_day = 0;  // since 1970
  Index ticks_per_day = 1;
};

using AnyClock = std::variant<Owned<Index>, Owned<std::int32_t>, Owned<std::int16_t>>;

// It has the type of the calendar's counts, or else of the ticks. If it `stands_still`, it waits
// wherever a group's ticks go back, until they have caught up.
AnyClock make_clock(const Grouping& grouping, Ticks ticks, const Calendar& calendar,
                    bool stands_still, Threads threads);

// The positions after which their group ends, or enters another period. Periods have `length`
// ticks, and one starts at `origin`. This clock may go back.
Owned<Index> find_period_ends(const Grouping& grouping, Ticks clock, Index length, Index origin,
                              Threads threads);

// The positions that are `length` or more after the one before them in their group. It
// `spares_even` steps of just that length, unless a shorter one has come since the last long one.
Owned<Index> find_long_steps(const Grouping& grouping, Ticks clock, std::uint64_t length,
                             bool spares_even, Threads threads);

// How much older than its row a fit must be.
struct Lag {
  std::uint64_t length = 0;
  bool counts_times = false;  // the distinct ones, and not ticks
};

// As Timeline::sources. Without a clock each row has a time of its own. No row gets a source from
// before one of the `halts` that it has passed, which are ascending positions.
Owned<Index> find_sources(const Grouping& grouping, Ticks clock, Lag lag,
                          std::span<const Index> halts, Threads threads);

}  // namespace lw
