#include "groups/clocks.hpp"

#include <cassert>
#include <stdexcept>

#include "model/outputs.hpp"

namespace lw {
namespace {

// The place of a tick's day in a calendar.
class DayFinder {
 public:
  explicit DayFinder(const Calendar& calendar)
      : days_(calendar.days),
        per_day_(calendar.ticks_per_day),
        first_tick_(Index(std::uint64_t(calendar.first_day) * std::uint64_t(per_day_))),
        days_per_tick_(1 / double(per_day_)) {}

  Index operator()(Index tick) const {
    const std::uint64_t elapsed = ticks_between(first_tick_, tick);
    const std::uint64_t day = per_day_ == 1 ? elapsed : whole_days(elapsed);
    if (day >= days_) throw std::out_of_range("a row's day is not in the calendar");
    return Index(day);
  }

 private:
  // A division of 64 bits would take most of a row's time on many CPUs. A product of doubles is
  // within one of the quotient, since that is no more than the number of rows.
  std::uint64_t whole_days(std::uint64_t ticks) const {
    // Halved, since only a signed number converts in one instruction.
    const std::uint64_t guess = Index(double(Index(ticks / 2)) * (2 * days_per_tick_));
    const Index rest = Index(ticks - guess * std::uint64_t(per_day_));
    return guess + (rest >= per_day_) - (rest < 0);
  }

  std::uint64_t days_;
  Index per_day_, first_tick_;
  double days_per_tick_;
};

AnyClock write_clock(const Grouping& grouping, bool stands_still, Threads threads, auto tick_of) {
  assert(grouping.positions || !grouping.order);
  const Index rows = grouping.edges.back();
  Owned<decltype(tick_of(0))> clock(rows);
  if (grouping.positions) {
    scatter(grouping.positions, rows, clock.data(), threads, tick_of);
  } else {
    for_each_stretch(rows, threads, [&](Index begin, Index end) {
      // Locals, which the compiler knows that no store can change.
      const auto own_tick_of = tick_of;
      auto* const to = clock.data();
      for (Index row = begin; row < end; ++row) to[row] = own_tick_of(row);
    });
  }
  if (!stands_still) return clock;
  for_each_group(grouping, threads, [&](Index begin, Index end) {
    for (Index position = begin + 1; position < end; ++position)
      clock[position] = std::max(clock[position], clock[position - 1]);
  });
  return clock;
}

// The ticks of one period, as far as 64 bits reach.
struct Period {
  Period(Index tick, Index length, Index origin) {
    constexpr Index kLeast = std::numeric_limits<Index>::min();
    constexpr Index kMost = std::numeric_limits<Index>::max();
    Index before = Index(ticks_between(origin, tick)) % length;
    if (before < 0) before += length;
    const Index after = length - 1 - before;
    first = tick < kLeast + before ? kLeast : tick - before;
    last = tick > kMost - after ? kMost : tick + after;
  }

  bool holds(Index tick) const { return first <= tick && tick <= last; }

  Index first, last;
};

// For periods of one tick, as a month is on its own clock. The comparisons run in SIMD.
void add_last_of_ticks(const auto* clock, Index begin, Index end, std::vector<Index>& found) {
  constexpr Index kAtOnce = 512;
  for (Index first = begin; first + 1 < end; first += kAtOnce) {
    const Index count = std::min(kAtOnce, end - 1 - first);
    char is_last[kAtOnce];
    for (Index i = 0; i < count; ++i) is_last[i] = clock[first + i] != clock[first + i + 1];
    add_marked(is_last, count, first, found);
  }
  found.push_back(end - 1);
}

void add_period_ends(const auto* clock, Index begin, Index end, Index length, Index origin,
                     std::vector<Index>& found) {
  if (length == 1) return add_last_of_ticks(clock, begin, end, found);
  for (Index position = begin; position < end;) {
    const Period period(clock[position], length, origin);
    while (position < end && period.holds(clock[position])) ++position;
    found.push_back(position - 1);
  }
}

void add_long_steps(const auto* clock, Index begin, Index end, std::uint64_t length,
                    bool spares_even, std::vector<Index>& found) {
  bool is_even = true;  // since the last long step
  for (Index position = begin + 1; position < end; ++position) {
    const std::uint64_t step = ticks_between(clock[position - 1], clock[position]);
    if (step < length) {
      is_even &= step == 0;
      continue;
    }
    const bool is_spared = spares_even && is_even && step == length;
    if (!is_spared) found.push_back(position);
    is_even = true;
  }
}

void lag_by_rows(Index begin, Index end, std::uint64_t rows, Index* sources) {
  const Index lag = Index(std::min(rows, std::uint64_t(end - begin)));
  std::fill_n(sources + begin, lag, kNowhere);
  for (Index position = begin + lag; position < end; ++position) sources[position] = position - lag;
}

void lag_by_times(const auto* clock, Index begin, Index end, std::uint64_t times, Index* sources) {
  std::uint64_t earlier_times = 0;
  Index source = kNowhere, next = begin;
  for (Index position = begin; position < end; ++position) {
    const bool starts_time = position > begin && clock[position] != clock[position - 1];
    earlier_times += starts_time;
    if (starts_time && earlier_times >= times) {
      source = next;
      while (clock[source + 1] == clock[source]) ++source;
      next = source + 1;
    }
    sources[position] = source;
  }
}

void lag_by_ticks(const auto* clock, Index begin, Index end, std::uint64_t ticks, Index* sources) {
  Index next = begin;  // the first position that is too young
  for (Index position = begin; position < end; ++position) {
    while (ticks_between(clock[next], clock[position]) >= ticks) ++next;
    sources[position] = next > begin ? next - 1 : kNowhere;
  }
}

// A row after one of the group's halts loses a source from before it.
void stop_at_halts(std::span<const Index> halts, Index begin, Index end, Index* sources) {
  const auto last = std::ranges::lower_bound(halts, end);
  for (auto halt = std::ranges::lower_bound(halts, begin); halt != last; ++halt) {
    const Index next_halt = halt + 1 == last ? end : halt[1];
    for (Index position = *halt; position < next_halt && sources[position] < *halt; ++position)
      sources[position] = kNowhere;
  }
}

}  // namespace

AnyClock make_clock(const Grouping& grouping, Ticks ticks, const Calendar& calendar,
                    bool stands_still, Threads threads) {
  return ticks.with_type([&](const auto* times) {
    if (!calendar.counts)
      return write_clock(grouping, stands_still, threads, [=](Index row) { return times[row]; });
    const DayFinder day_of(calendar);
    return calendar.counts.with_type([&](const auto* counts) {
      const auto count_of = [=](Index row) { return counts[day_of(times[row])]; };
      return write_clock(grouping, stands_still, threads, count_of);
    });
  });
}

Owned<Index> find_period_ends(const Grouping& grouping, Ticks clock, Index length, Index origin,
                              Threads threads) {
  assert(length > 0);
  Findings ends(grouping.edges.back());
  for_each_group(grouping, threads, [&](Index begin, Index end) {
    clock.with_type([&](const auto* ticks) {
      add_period_ends(ticks, begin, end, length, origin, ends.of(begin));
    });
  });
  return ends.joined();
}

Owned<Index> find_long_steps(const Grouping& grouping, Ticks clock, std::uint64_t length,
                             bool spares_even, Threads threads) {
  Findings steps(grouping.edges.back());
  for_each_group(grouping, threads, [&](Index begin, Index end) {
    clock.with_type([&](const auto* ticks) {
      add_long_steps(ticks, begin, end, length, spares_even, steps.of(begin));
    });
  });
  return steps.joined();
}

Owned<Index> find_sources(const Grouping& grouping, Ticks clock, Lag lag,
                          std::span<const Index> halts, Threads threads) {
  assert(lag.length > 0 && (clock || lag.counts_times));
  Owned<Index> sources(grouping.edges.back());
  for_each_group(grouping, threads, [&](Index begin, Index end) {
    clock.with_type([&](const auto* ticks) {
      if (!ticks) {
        lag_by_rows(begin, end, lag.length, sources.data());
      } else if (lag.counts_times) {
        lag_by_times(ticks, begin, end, lag.length, sources.data());
      } else {
        lag_by_ticks(ticks, begin, end, lag.length, sources.data());
      }
    });
    stop_at_halts(halts, begin, end, sources.data());
  });
  return sources;
}

}  // namespace lw
