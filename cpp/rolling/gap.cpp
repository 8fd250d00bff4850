#include "rolling/gap.hpp"

#include <atomic>

#include "groups/passes.hpp"

namespace lw {

GapSurvey survey_gap(const Timeline& timeline, Threads threads) {
  const Index* const sources = timeline.sources;
  const Index rows = timeline.grouping.edges.back();
  const Index first =
      std::find_if(sources, sources + rows, [](Index source) { return source != kNowhere; }) -
      sources;
  if (first == rows) return {};
  const Index shift = first - sources[first];

  std::atomic<bool> is_even = true;
  std::atomic<Index> distinct = 0;
  for_each_group(timeline.grouping, threads, [&](Index begin, Index end) {
    Index misses = 0;  // counted, since an early exit would keep the loop from SIMD
    for (Index position = begin; position < end; ++position)
      misses += sources[position] != (position - begin < shift ? kNowhere : position - shift);
    if (misses > 0 && is_even) is_even = false;
  });
  if (is_even) return {.shift = shift, .sources = rows};
  for_each_stretch(rows, threads, [&](Index begin, Index end) {
    Index count = 0;
    for (Index position = std::max<Index>(begin, 1); position < end; ++position)
      count += sources[position] > sources[position - 1];
    distinct += count;
  });
  return {.shift = 0, .sources = distinct};
}

SourceWindows::SourceWindows(const Timeline& timeline)
    : places(timeline.slot_count(timeline.grouping.edges.back())) {
  for (Index i = 0; i < places.size(); ++i) {
    const Index position = timeline.keeps_all ? i : timeline.kept[i];
    const Index source = timeline.sources[position];
    Index& place = places[timeline.keeps_all ? i : timeline.slots[i]];
    if (source == kNowhere) {
      place = kNowhere;
      continue;
    }
    if (positions.empty() || positions.back() != source) {
      positions.push_back(source);
      ranges.insert(ranges.end(), {position, position});
    }
    ranges.back() = position + 1;
    place = std::ssize(positions) - 1;
  }
}

}  // namespace lw
