#include "groups/clocks.hpp"

#include "model/timeline.hpp"

namespace lw {
namespace {

// A division of 64 bits would take most of a row's time on many CPUs. The product is within one of
// the quotient, which is no more than the number of rows.
class CalendarReader {
 public:
  explicit CalendarReader(const Calendar& calendar)
      : counts_(calendar.counts),
        per_day_(calendar.ticks_per_day),
        first_tick_(Index(std::uint64_t(calendar.first_day) * std::uint64_t(per_day_))),
        per_tick_(1 / double(per_day_)) {}

  Index operator()(Index tick) const {
    const std::uint64_t elapsed = ticks_between(first_tick_, tick);
    if (per_day_ == 1) return counts_[elapsed];
    // Halved, since only a signed number converts in one instruction.
    const Index days = Index(double(Index(elapsed / 2)) * (2 * per_tick_));
    const Index rest = Index(elapsed - std::uint64_t(days) * std::uint64_t(per_day_));
    return counts_[days + Index(rest >= per_day_) - Index(rest < 0)];
  }

 private:
  const Index* counts_;
  Index per_day_, first_tick_;
  double per_tick_;
};

void write_by_position(const Grouping& grouping, Index* to, Threads threads, auto value_of_row) {
  const Index rows = grouping.edges.back();
  if (grouping.positions) return scatter(grouping.positions, rows, to, threads, value_of_row);
  for_each_stretch(rows, threads, [&](Index begin, Index end) {
    const auto value_of = value_of_row;  // a local, which no store can change
    for (Index row = begin; row < end; ++row) to[row] = value_of(row);
  });
}

// The ticks of one period, as far as 64 bits reach.
struct Period {
  Period(Index tick, Index length, Index origin) {
    constexpr Index kLeast = std::numeric_limits<Index>::min();
    constexpr Index kMost = std::numeric_limits<Index>::max();
    Index before = length == 1 ? 0 : Index(ticks_between(origin, tick)) % length;
    if (before < 0) before += length;
    const Index after = length - 1 - before;
    first = tick < kLeast + before ? kLeast : tick - before;
    last = tick > kMost - after ? kMost : tick + after;
  }

  bool holds(Index tick) const { return first <= tick && tick <= last; }

  Index first, last;
};

void lag_by_rows(Index begin, Index end, std::uint64_t rows, Index* sources) {
  const Index lag = Index(std::min(rows, std::uint64_t(end - begin)));
  std::fill_n(sources + begin, lag, kNowhere);
  for (Index position = begin + lag; position < end; ++position) sources[position] = position - lag;
}

void lag_by_times(const Index* clock, Index begin, Index end, std::uint64_t times, Index* sources) {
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

void lag_by_ticks(const Index* clock, Index begin, Index end, std::uint64_t ticks, Index* sources) {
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

Owned<Index> make_clock(const Grouping& grouping, Ticks ticks, const Calendar& calendar,
                        bool stands_still, Threads threads) {
  Owned<Index> clock(grouping.edges.back());
  const auto write = [&](const auto* each) {
    if (!calendar.counts)
      return write_by_position(grouping, clock.data(), threads,
                               [each](Index row) { return Index(each[row]); });
    write_by_position(
        grouping, clock.data(), threads,
        [each, count = CalendarReader(calendar)](Index row) { return count(each[row]); });
  };
  std::visit(write, ticks);
  if (!stands_still) return clock;
  for_each_group(grouping, threads, [&](Index begin, Index end) {
    for (Index position = begin + 1; position < end; ++position)
      clock[position] = std::max(clock[position], clock[position - 1]);
  });
  return clock;
}

Owned<Index> find_period_ends(const Grouping& grouping, const Index* clock, Index length,
                              Index origin, Threads threads) {
  assert(length > 0);
  Findings ends(grouping.edges.back());
  for_each_group(grouping, threads, [&](Index begin, Index end) {
    std::vector<Index>& found = ends.of(begin);
    for (Index position = begin; position < end;) {
      const Period period(clock[position], length, origin);
      while (position < end && period.holds(clock[position])) ++position;
      found.push_back(position - 1);
    }
  });
  return ends.joined();
}

Owned<Index> find_long_steps(const Grouping& grouping, const Index* clock, std::uint64_t length,
                             bool spares_even, Threads threads) {
  Findings steps(grouping.edges.back());
  for_each_group(grouping, threads, [&](Index begin, Index end) {
    bool is_even = true;
    for (Index position = begin + 1; position < end; ++position) {
      const std::uint64_t step = ticks_between(clock[position - 1], clock[position]);
      if (step < length) {
        is_even &= step == 0;
        continue;
      }
      const bool is_spared = spares_even && is_even && step == length;
      if (!is_spared) steps.of(begin).push_back(position);
      is_even = true;
    }
  });
  return steps.joined();
}

Owned<Index> find_sources(const Grouping& grouping, const Index* clock, Lag lag,
                          std::span<const Index> halts, Threads threads) {
  assert(lag.length > 0 && (clock || lag.counts_times));
  Owned<Index> sources(grouping.edges.back());
  for_each_group(grouping, threads, [&](Index begin, Index end) {
    if (!clock) {
      lag_by_rows(begin, end, lag.length, sources.data());
    } else if (lag.counts_times) {
      lag_by_times(clock, begin, end, lag.length, sources.data());
    } else {
      lag_by_ticks(clock, begin, end, lag.length, sources.data());
    }
    stop_at_halts(halts, begin, end, sources.data());
  });
  return sources;
}

}  // namespace lw
