#include "model/timeline.hpp"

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

Index floor_divide(Index tick, std::uint64_t length) {
  return tick >= 0 ? Index(tick / length) : ~Index(~tick / length);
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
    const Index block = floor_divide(clock[edge], duration);
    rows = first_failure(available, [&](Index ahead) {
      return floor_divide(clock[edge + ahead], duration) == block;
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
  if (grouping.edges.back() == 0) return found;
  for (Segment segment = segment_at(0, 0); segment.head_rows() > 0; segment = next(segment)) {
    if (found.empty() ||
        (segment.edge - found.back().first.edge >= rows && found.back().count % multiple == 0)) {
      found.push_back({segment, 0});
    }
    ++found.back().count;
  }
  return found;
}

Segment Timeline::trimmed(const Segment& segment) const {
  if (keeps_all) return segment;
  const auto first = std::ranges::lower_bound(kept, segment.edge);
  const Index last = std::ranges::lower_bound(kept, segment.end)[-1];
  return {std::min(window_start(*first, segment.group), segment.edge), segment.edge, last + 1,
          segment.group};
}

bool Timeline::keeps_any(Index begin, Index end) const {
  if (keeps_all) return true;
  const auto first = std::lower_bound(kept.begin(), kept.end(), begin);
  return first != kept.end() && *first < end;
}

void Timeline::find_slots(Index begin, Index count, Index end, std::vector<Index>& found) const {
  found.assign(count, kNowhere);
  end = std::min(end, begin + count);
  if (keeps_all) {
    const Grouping rows = grouping;
    const Index skipped = skipped_rows;
    for (Index position = std::max(begin, skipped); position < end; ++position)
      found[position - begin] = rows.row(position) - skipped;
    return;
  }
  for (auto at = std::lower_bound(kept.begin(), kept.end(), begin); at != kept.end() && *at < end;
       ++at) {
    const Index place = at - kept.begin();
    found[*at - begin] = slots ? slots[place] : place;
  }
}

}  // namespace lw
