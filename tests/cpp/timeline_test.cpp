// Window bounds, against a search through all rows.
#include "model/timeline.hpp"

#include <doctest/doctest.h>

#include <random>

namespace lw {
namespace {

constexpr Index kEdges[] = {0, 23, 24, 60};
constexpr Index kRows = 60;

// Ascending, with ties, and from below zero.
std::vector<Index> random_clock(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Index> clock(kRows);
  Index tick = -40;
  for (Index& entry : clock) {
    tick += Index(random() % 4);
    entry = tick;
  }
  return clock;
}

Timeline three_groups() {
  Timeline timeline;
  timeline.grouping.edges = kEdges;
  return timeline;
}

Index start_by_search(const Timeline& timeline, Index position, Index group) {
  Index start = kEdges[group];
  const auto is_too_old = [&](Index row) {
    if (timeline.clock)
      return timeline.clock[position] - timeline.clock[row] >= Index(timeline.duration);
    return timeline.window > 0 && position - row >= timeline.window;
  };
  while (is_too_old(start)) ++start;
  return start;
}

// Each position ends one window of one segment, which is some of its tail and all of its head so
// far.
void check_every_window(const Timeline& timeline) {
  Index position = 0;
  for (Segment segment = timeline.segment_at(0, 0); segment.head_rows() > 0;
       segment = timeline.next(segment)) {
    REQUIRE(segment.edge == position);
    REQUIRE(segment.end <= kEdges[segment.group + 1]);
    Index depth = segment.tail_rows();
    for (; position < segment.end; ++position) {
      const Index start = start_by_search(timeline, position, segment.group);
      depth = timeline.depth(segment, position, depth);
      CHECK(timeline.group_of(position) == segment.group);
      CHECK(timeline.window_start(position, segment.group) == start);
      CHECK(segment.edge - depth == start);
    }
  }
  CHECK(position == kRows);
}

TEST_CASE("a window of rows, or one that expands, is a tail and a head") {
  Timeline timeline = three_groups();
  for (const Index window : {0, 1, 2, 7, 23, 100}) {
    CAPTURE(window);
    timeline.window = window;
    check_every_window(timeline);
  }
}

TEST_CASE("a window of time is a tail and a head") {
  Timeline timeline = three_groups();
  for (unsigned seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    const std::vector<Index> clock = random_clock(seed);
    timeline.clock = clock.data();
    timeline.duration = 1 + seed;
    check_every_window(timeline);
  }
}

TEST_CASE("blocks start at multiples of the duration, below zero too") {
  const Index clock[] = {-11, -10, -1, 0, 9, 10};
  const Index edges[] = {0, 6};
  Timeline timeline;
  timeline.grouping.edges = edges;
  timeline.clock = clock;
  timeline.duration = 10;
  std::vector<Index> starts;
  for (const SegmentRun& run : timeline.runs(1, 1)) starts.push_back(run.first.edge);
  CHECK(starts == std::vector<Index>{0, 1, 3, 5});
}

TEST_CASE("times at both ends of int64 are far apart") {
  const Index clock[] = {std::numeric_limits<Index>::min() + 1, std::numeric_limits<Index>::max()};
  const Index edges[] = {0, 2};
  Timeline timeline;
  timeline.grouping.edges = edges;
  timeline.clock = clock;
  timeline.duration = 1000;
  CHECK(timeline.window_start(1, 0) == 1);
}

TEST_CASE("runs hold every segment once") {
  Timeline timeline = three_groups();
  timeline.window = 5;
  std::vector<Index> ends{0};
  for (const SegmentRun& run : timeline.runs(12, 2)) {
    CHECK(run.first.edge == ends.back());
    ends.push_back(run.end);
  }
  CHECK(ends == std::vector<Index>{0, 20, 34, 54, 60});
}

TEST_CASE("only the last row of a time has a next time, and only within its group") {
  const Index times[] = {1, 1, 2, 2, 2, 3};
  Timeline timeline;
  timeline.times = times;
  std::vector<Index> counts(6);
  for (Index position = 0; position < 6; ++position)
    counts[position] = timeline.rows_of_next_time(position, 6);
  CHECK(counts == std::vector<Index>{0, 3, 0, 0, 1, 0});
  CHECK(timeline.rows_of_next_time(4, 5) == 0);
}

TEST_CASE("kept positions have their own slots, and trim their segment") {
  const Index kept[] = {12, 14};
  const Index slots[] = {1, 0};
  Timeline timeline = three_groups();
  timeline.window = 10;
  timeline.keeps_all = false;
  timeline.kept = kept;
  timeline.slots = slots;

  std::vector<Index> found;
  timeline.find_slots(11, 4, kRows, found);
  CHECK(found == std::vector<Index>{kNowhere, 1, kNowhere, 0});
  CHECK(timeline.slot_count(kRows) == 2);
  CHECK_FALSE(timeline.keeps_any(0, 12));
  const Segment part = timeline.trimmed(timeline.segment_at(10, 0));
  CHECK(part.tail == 3);
  CHECK(part.end == 15);
}

}  // namespace
}  // namespace lw
