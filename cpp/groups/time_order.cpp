#include "groups/time_order.hpp"

#include <atomic>
#include <utility>

#include "base/paths.hpp"

namespace lw {
namespace {

// Counted, since an early exit would keep the loop from SIMD.
bool never_descend(const auto* ticks, Index begin, Index end) {
  Index descents = 0;
  for (Index i = begin + 1; i < end; ++i) descents += ticks[i] < ticks[i - 1];
  return descents == 0;
}

// Whether one pass down the table shows that no row has to move, as it does if the table is sorted
// by group and time, or by time alone.
bool is_plainly_in_order(const Grouping& grouping, const auto* ticks, Threads threads) {
  std::atomic<bool> is_in_order = true;
  const auto check = [&](Index begin, Index end) {
    if (is_in_order && !never_descend(ticks, begin, end)) is_in_order = false;
  };
  if (!grouping.is_in_order()) {
    for_each_stretch(grouping.edges.back(), threads,
                     [&](Index begin, Index end) { check(std::max<Index>(0, begin - 1), end); });
  } else {
    for_each_group(grouping, threads, check);
  }
  return is_in_order;
}

struct TimedRow {
  Index tick, row;
};

// Up to so many rows, insertion beats another round of buckets.
constexpr Index kMostInserted = 16;
// More buckets than 2 to this power would not stay in the nearest caches.
constexpr int kMostBucketBits = 11;

// Calls visit(row) on each, and looks for Ctrl-C in a long group.
void for_each_row(std::span<TimedRow> rows, auto visit) {
  for (Index begin = 0; begin < std::ssize(rows); begin += kRowsPerTask) {
    if (begin > 0) check_interrupt();
    const Index end = std::min<Index>(std::ssize(rows), begin + kRowsPerTask);
    for (Index i = begin; i < end; ++i) visit(rows[i]);
  }
}

// A radix sort from the leading bits, of the range that the ticks span. It stops once each row is
// within kMostInserted of its place, which takes one round for evenly spread times.
void sort_into_buckets(std::span<TimedRow> rows, TimedRow* scratch) {
  Index least = rows[0].tick, most = least;
  for_each_row(rows, [&](const TimedRow& row) {
    least = std::min(least, row.tick);
    most = std::max(most, row.tick);
  });
  if (least == most) return;
  const std::uint64_t range = ticks_between(least, most);
  const int bits = std::min(kMostBucketBits, int(std::bit_width(rows.size())));
  const int shift = std::max(0, int(std::bit_width(range)) - bits);
  const auto bucket_of = [&](const TimedRow& row) {
    return ticks_between(least, row.tick) >> shift;
  };

  Index memory[1 << kMostBucketBits];
  const std::span ends(memory, (range >> shift) + 1);
  std::ranges::fill(ends, 0);
  for_each_row(rows, [&](const TimedRow& row) { ++ends[bucket_of(row)]; });
  Index total = 0;
  for (Index& end : ends) total += std::exchange(end, total);
  for_each_row(rows, [&](const TimedRow& row) { scratch[ends[bucket_of(row)]++] = row; });
  std::copy_n(scratch, rows.size(), rows.begin());

  if (shift == 0) return;  // each bucket has one time
  Index begin = 0;
  for (const Index end : ends) {
    if (end - begin > kMostInserted) {
      if (total > kRowsPerTask) check_interrupt();
      sort_into_buckets(rows.subspan(begin, end - begin), scratch);
    }
    begin = end;
  }
}

void sort_by_insertion(std::span<TimedRow> rows) {
  for_each_row(rows, [&](TimedRow& row) {
    const TimedRow moving = row;
    TimedRow* place = &row;
    for (; place > rows.data() && place[-1].tick > moving.tick; --place) *place = place[-1];
    *place = moving;
  });
}

// One thread's sorts, of one group at a time.
class GroupSorter {
 public:
  GroupSorter() = default;
  GroupSorter(const GroupSorter&) {}  // a copy has memory of its own

  // Writes the group's part of `order`, and returns whether any of its rows has moved.
  bool sort(const Grouping& grouping, const auto* ticks, Index begin, Index end, Index* order) {
    const Index count = end - begin;
    if (memory_.size() < 2 * count) memory_ = Owned<TimedRow>(2 * count);
    const std::span<TimedRow> rows = memory_.span().first(count);
    for (Index position = begin; position < std::min(end, begin + kPlacesAhead); ++position)
      __builtin_prefetch(ticks + grouping.row(position));
    Index position = begin;
    for_each_row(rows, [&](TimedRow& timed) {
      __builtin_prefetch(ticks + grouping.row(std::min(position + kPlacesAhead, end - 1)));
      const Index row = grouping.row(position++);
      timed = {.tick = ticks[row], .row = row};
    });

    const bool moves = !std::ranges::is_sorted(rows, {}, &TimedRow::tick);
    if (moves && count > kMostInserted) sort_into_buckets(rows, &memory_[count]);
    if (moves) sort_by_insertion(rows);
    std::ranges::transform(rows, order + begin, &TimedRow::row);
    return moves;
  }

 private:
  Owned<TimedRow> memory_;
};

SortedRows sort_groups(Grouping grouping, const auto* ticks, Threads threads) {
  if (is_plainly_in_order(grouping, ticks, threads)) return {};
  note_path<"sort by time">();
  const Index rows = grouping.edges.back();
  SortedRows sorted;
  if (grouping.positions) {
    // A group's rows are read before any is written, so the order can change in place.
    sorted.order = inverse_of(grouping.positions, rows, threads);
    grouping.order = sorted.order.data();
  } else {
    sorted.order = Owned<Index>(rows);
  }
  std::atomic<bool> has_moved = false;
  for_each_group(grouping, threads, [&, sorter = GroupSorter()](Index begin, Index end) mutable {
    if (sorter.sort(grouping, ticks, begin, end, sorted.order.data()) && !has_moved)
      has_moved = true;
  });
  if (!has_moved) return {};
  sorted.positions = inverse_of(sorted.order.data(), rows, threads);
  return sorted;
}

}  // namespace

SortedRows sort_by_time(const Grouping& grouping, Ticks ticks, Threads threads) {
  return ticks.with_type([&](const auto* each) { return sort_groups(grouping, each, threads); });
}

}  // namespace lw
