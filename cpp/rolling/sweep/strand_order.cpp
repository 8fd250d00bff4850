#include "rolling/sweep/strand_order.hpp"

#include "base/paths.hpp"

namespace lw {
namespace {

// Each lane's first tail is loaded on its own, which so many segments make up for.
constexpr std::size_t kSegmentsPerLane = 25;
// A group is short if its run has room for so many, among which it will find its like.
constexpr Index kShortGroupsPerRun = 4 * Index(kLanes);
// Lengths that agree in so many leading bits differ by under a sixteenth.
constexpr int kLeadingBits = 5;
// Blocks of a clock are told apart only so far, which bounds the number of shelves.
constexpr std::uint64_t kBlocksApart = 32;

// Short groups are met in the order of memory, but loaded in another, which the hardware cannot
// follow. Each load asks for its lane's next rows itself.
void prefetch_head(const Panel& panel, const Segment& segment) {
  constexpr Index kLine = 64, kMostRows = 256;
  const Index rows = std::min(kMostRows, segment.head_rows());
  const auto prefetch = [&](const Strided& column) {
    const Index step = std::max<Index>(1, kLine / std::max<Index>(1, column.stride[0]));
    for (Index i = 0; i < rows; i += step)
      __builtin_prefetch(column.address(segment.edge + i), 0, 2);
  };
  prefetch(panel.y);
  for (int k = 0; k < panel.regressors; ++k) prefetch(panel.x.column(k));
}

}  // namespace

void StrandOrder::run(const SegmentRun& run) {
  const Timeline& timeline = job_.timeline;
  const auto& edges = timeline.grouping.edges;
  const Index most_short_rows = (run.end - run.first.edge) / kShortGroupsPerRun;
  // Then groups of one length have the same segments.
  const bool keeps_groups_whole = timeline.keeps_all && !timeline.clock;
  for (Segment segment = run.first; segment.edge < run.end; segment = timeline.next(segment)) {
    if (segment.head_rows() >= plan_.least_stretched_rows || !job_.reports(segment)) continue;
    const Index group_end = edges[segment.group + 1];
    if (group_end - edges[segment.group] > most_short_rows) {
      waiting_.push_back(job_.needed(segment));
      if (waiting_.size() == kLanes * kSegmentsPerLane) run_waiting();
    } else if (keeps_groups_whole) {
      const Index end = std::min(group_end, run.end);
      shelve(segment, end);
      segment.end = end;  // so that the loop goes on from there
    } else {
      const Segment needed = job_.needed(segment);
      shelve(needed, needed.end);
    }
  }
  run_waiting();

  std::vector<Chain> left;
  for (const auto& [shape, shelf] : shelves_) {
    for (const Chain& chain : shelf) {
      left.push_back(chain);
      if (left.size() == kLanes) run_chains(left);
    }
  }
  run_chains(left);
  shelves_.clear();
}

// Each lane walks along its share of the segments.
void StrandOrder::run_waiting() {
  const Index segments = std::ssize(waiting_), strands = segments * job_.panel.targets;
  for (Index turn = 0, turns = packs_for(strands); turn < turns; ++turn) {
    for (Index i = turn; i < strands; i += turns) {
      const Segment& chosen = waiting_[i % segments];
      sweep_.add({chosen, i / segments, 0, chosen.head_rows()});
    }
    sweep_.flush();
  }
  waiting_.clear();
}

void StrandOrder::shelve(const Segment& first, Index end) {
  note_path<"short groups by shape">();
  prefetch_head(job_.panel, first);
  std::vector<Chain>& shelf = shelves_[shape_of(first, end)];
  for (Index target = 0; target < job_.panel.targets; ++target) {
    shelf.push_back({first, end, target});
    if (shelf.size() == kLanes) run_chains(shelf);
  }
}

// Groups that fill the same block of a clock mostly have the same times there. Their windows then
// have the same depths, and those that are reported end in the same rows.
StrandOrder::Shape StrandOrder::shape_of(const Segment& first, Index end) const {
  const Timeline& timeline = job_.timeline;
  const Index rows = end - first.edge;
  const int dropped = std::max(0, int(std::bit_width(std::uint64_t(rows))) - kLeadingBits);
  Shape shape{.has_tail = first.tail_rows() > 0, .rows = rows >> dropped << dropped, .block = 0};
  if (timeline.clock && shape.has_tail && end < timeline.group_end(first))
    shape.block =
        Index(std::uint64_t(timeline.clock[first.edge]) / timeline.duration % kBlocksApart);
  return shape;
}

// Side by side, to their ends. It leaves `chains` empty.
void StrandOrder::run_chains(std::vector<Chain>& chains) {
  assert(chains.size() <= kLanes);
  const auto goes_on = [](const Chain& chain) { return chain.segment.end < chain.end; };
  // The longest first, so that no chain changes its lane when another ends.
  if (std::ranges::any_of(chains, goes_on)) std::ranges::sort(chains, std::greater(), &Chain::rows);
  while (!chains.empty()) {
    for (const Chain& chain : chains)
      sweep_.add({chain.segment, chain.target, 0, chain.segment.head_rows()});
    sweep_.flush();
    std::erase_if(chains, std::not_fn(goes_on));
    for (Chain& chain : chains) chain.segment = job_.timeline.next(chain.segment);
  }
}

}  // namespace lw
