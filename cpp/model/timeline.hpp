// Window bounds, apart from any arithmetic on factors.
//
// Each group's clock is cut into blocks as long as the window, at fixed points, so that later rows
// cannot move an edge. A window is then a tail of one block and a head of the next.
#pragma once

#include <vector>

#include "model/grouping.hpp"
#include "model/outputs.hpp"
#include "model/ticks.hpp"

namespace lw {

// The windows that end in one block, in positions.
struct Segment {
  Index tail;  // the first row of the first window
  Index edge;  // the block's first row
  Index end;
  Index group;

  Index tail_rows() const { return edge - tail; }
  Index head_rows() const { return end - edge; }
};

// Consecutive segments: one task's share of the work.
struct SegmentRun {
  Segment first;
  Index end;  // of the last
};

// Arrays are indexed by position.
struct Timeline {
  Grouping grouping;
  Index window = 0;            // in rows; 0 if the window expands or has a duration
  std::uint64_t duration = 0;  // in ticks of `clock`
  Ticks clock{};               // absent without a duration
  double halflife = 0;         // in ticks of `decay_clock`; 0 for no decay
  Ticks decay_clock{};         // absent where a tick is a row
  Ticks times{};               // absent unless resid_oos meets rows that share a time
  bool keeps_all = true;
  std::span<const Index> kept;        // otherwise the positions to report, ascending,
  const Index* slots = nullptr;       // and the output row of each; absent where those count from 0
  const Index* first_kept = nullptr;  // from index_kept(), if it is there
  Index skipped_rows = 0;             // by a stream, which keeps all rows from there on
  // Under `gap`: the position whose window each one shows, or kNowhere.
  const Index* sources = nullptr;

  bool expands() const { return window == 0 && duration == 0; }
  Index group_of(Index position) const;
  Index group_end(const Segment& segment) const { return grouping.edges[segment.group + 1]; }
  // The first position of the window that ends at `position`.
  Index window_start(Index position, Index group) const;

  // The first position from `position` on, and before `end`, that has another time; or `end`.
  Index time_end(Index position, Index end) const;
  // Whether the row after `position`, which must be of its group, has another time.
  bool ends_time(Index position) const { return !times || times[position] != times[position + 1]; }
  // Whether it is the last row of its time, and its group, which ends at `end`, has a later one.
  bool has_next_time(Index position, Index end) const {
    return position + 1 < end && ends_time(position);
  }
  // If so, how many rows that later time has. Otherwise 0.
  Index rows_of_next_time(Index position, Index end) const {
    if (!has_next_time(position, end)) return 0;
    return time_end(position + 1, end) - (position + 1);
  }

  Segment segment_at(Index edge, Index group) const;
  Segment next(const Segment& segment) const;
  // Cuts all segments into runs of at least `rows` rows. A group no longer than that is not cut,
  // and in a longer one a run has a multiple of `multiple` segments.
  std::vector<SegmentRun> runs(Index rows, Index multiple) const;

  // How many rows of the tail the window that ends at `position` holds, given a bound on that.
  Index depth(const Segment& segment, Index position, Index at_most) const {
    if (!clock) return std::min(at_most, window - 1 - (position - segment.edge)) * (window > 0);
    return clock.with_type([&](const auto* ticks) {
      Index first = segment.edge - at_most;
      while (first < segment.edge && ticks_between(ticks[first], ticks[position]) >= duration)
        ++first;
      return segment.edge - first;
    });
  }

  // The same for the window after one of depth `before`, given the clock's own `ticks`. About one
  // row leaves, and it counts a few without a branch, which uneven times would mispredict.
  Index next_depth(const auto* ticks, const Segment& segment, Index position, Index before) const {
    constexpr Index kAtOnce = 3;
    Index first = segment.edge - before, leaving;
    do {
      leaving = 0;
      for (Index i = 0; i < kAtOnce; ++i)
        leaving +=
            ticks_between(ticks[std::min(first + i, segment.edge)], ticks[position]) >= duration;
      first += leaving;
    } while (leaving == kAtOnce);
    return segment.edge - first;
  }

  // Whether that is no more than `depth`, which must be below the tail's rows. Only with a clock.
  bool is_no_deeper(const Segment& segment, Index position, Index depth) const {
    return !spans(segment.edge - depth - 1, position);
  }

  // The ticks of the decay clock from one position to a later one.
  double decay_ticks(Index from, Index to) const {
    return decay_clock ? double(ticks_between(decay_clock[from], decay_clock[to]))
                       : double(to - from);
  }

  // How many of `kept` are before a position, which may be the end of the last group.
  Index kept_before(Index position) const;
  // That for every kKeptStep-th position, so that a search stays within one or two cache lines.
  std::vector<Index> index_kept() const;
  // The part of a segment that its kept windows need. It must have one.
  Segment trimmed(const Segment& segment) const;
  bool keeps_any(Index begin, Index end) const;
  // How many of so many rows are reported.
  Index slot_count(Index rows) const {
    return keeps_all ? rows - skipped_rows : Index(kept.size());
  }
  // Calls visit(position, its output row) for each that is reported, from `begin` to before `end`.
  void for_each_slot(Index begin, Index end, auto visit) const {
    if (keeps_all) {
      const Grouping rows = grouping;
      const Index skipped = skipped_rows;
      for (Index position = std::max(begin, skipped); position < end; ++position)
        visit(position, rows.row(position) - skipped);
      return;
    }
    if (begin >= end) return;
    Index place = kept_before(begin);
    for (; place < std::ssize(kept) && kept[place] < end; ++place)
      visit(kept[place], slots ? slots[place] : place);
  }
  // The output row of each of `count` positions from `begin`, or kNowhere from `end` on.
  void find_slots(Index begin, Index count, Index end, std::vector<Index>& found) const;

 private:
  static constexpr Index kKeptStep = 256;

  bool spans(Index first, Index last) const {
    return ticks_between(clock[first], clock[last]) < duration;
  }
};

}  // namespace lw
