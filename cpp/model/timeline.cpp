#include "model/timeline.hpp"

#include <numeric>
#include <utility>

namespace lw {
namespace {

// The first step below `limit` at which `holds` fails, or `limit`. It gallops, so that its cost
// follows the answer and not the length of the group.
template <class Predicate>
Index first_failure(Index limit, Predicate holds) {
  Index low = 0, high = 1;
  while (high < limit && holds(high)) low = std::exchange(high, 2 * high);
  high = std::min(high, limit);
  while (high - low > 1) {
    const Index middle = low + (high - low) / 2;
    (holds(middle) ? low : high) = middle;
  }
  return high;
}

// Blocks start at the multiples of `length`, before 0 too.
std::uint64_t ticks_into_block(Index tick, std::uint64_t length) {
  return tick >= 0 ? std::uint64_t(tick) % length : length - 1 - std::uint64_t(~tick) % length;
}

}  // namespace

Index Timeline::group_of(Index position) const {
  const auto& edges = grouping.edges;
  return std::upper_bound(edges.begin(), edges.end(), position) - edges.begin() - 1;
}

Index Timeline::window_start(Index position, Index group) const {
  const Index available = position - grouping.edges[group] + 1;
  if (!clock) return position + 1 - (window == 0 ? available : std::min(available, window));
  return position + 1 -
         first_failure(available, [&](Index back) { return spans(position - back, position); });
}

Index Timeline::time_end(Index position, Index end) const {
  if (!times || position >= end) return std::min(position + 1, end);
  return position + first_failure(end - position, [&](Index ahead) {
           return times[position + ahead] == times[position];
         });
}

Segment Timeline::segment_at(Index edge, Index group) const {
  const Index available = grouping.edges[group + 1] - edge;
  Index rows = window == 0 ? available : std::min(available, window);
  if (clock) {
    const std::uint64_t left = duration - ticks_into_block(clock[edge], duration);
    rows = first_failure(available, [&](Index ahead) {
      return ticks_between(clock[edge], clock[edge + ahead]) < left;
    });
  }
  return {window_start(edge, group), edge, edge + rows, group};
}

Segment Timeline::next(const Segment& segment) const {
  if (segment.end == grouping.edges.back()) return {segment.end, segment.end, segment.end, 0};
  return segment_at(segment.end, segment.group + (segment.end == group_end(segment)));
}

std::vector<SegmentRun> Timeline::runs(Index rows, Index multiple) const {
  std::vector<SegmentRun> found;
  const auto& edges = grouping.edges;
  const Index total = edges.back();
  if (total == 0) return found;
  for (Segment segment = segment_at(0, 0); segment.edge < total;) {
    const Segment first = segment;
    const Index least_end = std::min(total, first.edge + std::max<Index>(1, rows));
    const Index group = group_of(least_end - 1);
    if (least_end == total || edges[group + 1] - edges[group] <= rows) {
      segment = next({.tail = 0, .edge = 0, .end = edges[group + 1], .group = group});
    } else {
      if (group > first.group) segment = segment_at(edges[group], group);
      for (Index count = 0; segment.edge < least_end || count % multiple != 0; ++count)
        segment = next(segment);
    }
    found.push_back({first, segment.edge});
  }
  return found;
}

Index Timeline::kept_before(Index position) const {
  auto first = kept.begin(), end = kept.end();
  if (first_kept) {
    first = kept.begin() + first_kept[position / kKeptStep];
    end = kept.begin() + first_kept[position / kKeptStep + 1];
  }
  return std::lower_bound(first, end, position) - kept.begin();
}

std::vector<Index> Timeline::index_kept() const {
  std::vector<Index> counts(grouping.edges.back() / kKeptStep + 2);
  for (const Index position : kept) ++counts[position / kKeptStep + 1];
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

Segment Timeline::trimmed(const Segment& segment) const {
  if (keeps_all) return segment;
  const Index first = kept[kept_before(segment.edge)], last = kept[kept_before(segment.end) - 1];
  return {std::min(window_start(first, segment.group), segment.edge), segment.edge, last + 1,
          segment.group};
}

bool Timeline::keeps_any(Index begin, Index end) const {
  if (keeps_all) return true;
  const Index first = kept_before(begin);
  return first < std::ssize(kept) && kept[first] < end;
}

void Timeline::find_slots(Index begin, Index count, Index end, std::vector<Index>& found) const {
  found.assign(count, kNowhere);
  for_each_slot(
      begin, std::min(end, begin + count),
      [to = found.data(), begin](Index position, Index slot) { to[position - begin] = slot; });
}

}  // namespace lw
