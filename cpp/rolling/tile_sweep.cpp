#include "rolling/tile_sweep.hpp"

namespace lw {
namespace {

constexpr Index kBlockBytes = 2 << 20;
constexpr Index kGeneralTile = 32, kGeneralStateBytes = 1 << 15;
// Above this share of targets with gaps, the general kernel on all beats repairing them.
constexpr double kMostRepaired = 0.3;

Index block_rows(const Panel& panel, Index targets) {
  const Index packs = packs_for(targets);
  const Index row = packs + (panel.regressors + 1) * (panel.shares_design() ? 1 : packs);
  return std::clamp<Index>(kBlockBytes / (row * sizeof(Lanes)), 8, 1024);
}

}  // namespace

const RowBlock& TileRows::head_block(Index begin, Index rows) {
  const Rectangle wanted = area(begin, rows);
  if (!blocks_[head_].area().contains(wanted)) {
    head_ = 1 - head_;
    if (!blocks_[head_].area().contains(wanted)) blocks_[head_].load(wanted);
  }
  return blocks_[head_];
}

const RowBlock& TileRows::tail_block(Index begin, Index rows) {
  RowBlock& block = blocks_[1 - head_];
  if (!block.area().contains(area(begin, rows))) block.load(area(begin, rows));
  return block;
}

Rows TileRows::tail_rows(const Depths& skipped, Index count) {
  const Index begin = tile_.begin - skipped[0] - count;
  return view(tail_block(begin, count), begin);
}

Rows TileRows::view(const RowBlock& block, Index begin) const {
  return block.rows(begin - block.area().begin, (tile_.target - block.area().target) / kLanes);
}

Index general_tile_width(const Kernel& kernel) {
  const Index packs = kGeneralStateBytes / (kernel.state_size(1) * sizeof(Lanes));
  return std::clamp<Index>(packs * kLanes, kLanes, kGeneralTile);
}

bool TileSweep::is_swept_in_runs() const { return job_.slides() && !job_.timeline.grouping.order; }

TileSweep::TileSweep(const RollingJob& job)
    : job_(job),
      general_(make_general_kernel(job.model)),
      shared_(job.panel.shares_design() ? make_shared_kernel(job.model) : nullptr),
      rows_(job),
      repairs_(job, *general_, true) {}

void TileSweep::run(const Segment& segment, Index target, Index targets) {
  if (!job_.reports(segment)) return;
  rows_.select(segment.edge, target, targets);
  if (shared_ && sort_targets(segment, targets)) {
    sweep(*shared_, segment, target, targets, gaps_.data());
    for (const Index lane : gapped_) repairs_.add(segment, target + lane);
    repairs_.flush();
    return;
  }
  // In runs, one pack keeps the processor busy, and its tail stays in cache where four would not.
  const int regressors = job_.model.regressors;
  const Index width = is_swept_in_runs() && job_.model.is_plain() && regressors > 3 &&
                              regressors <= kMostFixedRegressors
                          ? kLanes
                          : general_tile_width(*general_);
  for (Index done = 0; done < targets; done += width) {
    sweep(*general_, segment, target + done, std::min(width, targets - done), nullptr);
  }
}

// Lists the targets that the shared kernel cannot finish: those that might have a window with a
// gap and yet enough rows. Returns whether they are few.
bool TileSweep::sort_targets(const Segment& segment, Index targets) {
  const Timeline& timeline = job_.timeline;
  const Index step = block_rows(job_.panel, targets);
  const Index end = std::min(segment.end + 1, timeline.group_end(segment));
  const Index longest = timeline.window == 0 ? end - segment.tail : timeline.window;
  const bool counts_rows = job_.outputs.wants(kNobs);
  gaps_.assign(packs_for(targets), 0.0);
  // Kept blocks may reach past the segment. More rows can only add targets to the list.
  Index rows = 0;

  const auto tally = [&](const RowBlock& block) {
    rows += block.area().rows;
    const Lanes* gaps = block.gaps();
    for (Lanes& total : gaps_) total += *gaps++;
    gapped_.clear();
    for (Index lane = 0; lane < targets; ++lane) {
      const double missing = doubles(gaps_.data())[lane];
      if (missing == 0) continue;
      const double most_usable = std::min<double>(rows - missing, longest - 1);
      if (counts_rows || most_usable >= job_.model.min_obs) gapped_.push_back(lane);
    }
    return !block.any_out_of_range() && gapped_.size() <= kMostRepaired * targets;
  };
  // The head comes first, which frees the block of the head before to serve as the tail.
  for (Index begin = segment.edge; begin < segment.end; begin += step) {
    if (!tally(rows_.head_block(begin, std::min(step + 1, end - begin)))) return false;
  }
  for (Index begin = segment.tail; begin < segment.edge; begin += step) {
    if (!tally(rows_.tail_block(begin, std::min(step, segment.edge - begin)))) return false;
  }
  return true;
}

void TileSweep::sweep(Kernel& kernel, const Segment& segment, Index target, Index targets,
                      const Lanes* gaps) {
  const Timeline& timeline = job_.timeline;
  const Index step = block_rows(job_.panel, targets);
  const Index end = std::min(segment.end + 1, timeline.group_end(segment));
  const bool looks_ahead = job_.outputs.wants(kResidOos);
  const auto offset = [&](Index slot) {
    return slot == kNowhere ? kNowhere : slot * job_.panel.targets + target;
  };
  Report report{.outputs = &job_.outputs, .targets = targets, .last = {}, .next = {}, .gaps = gaps};
  report.ahead = (targets > kGeneralTile ? 1 : targets > kLanes ? 4 : 8) * job_.panel.targets;
  Index depth = segment.tail_rows();
  rows_.select(segment.edge, target, targets);

  for (Index begin = segment.edge; begin < segment.end; begin += step) {
    const Rows rows = rows_.head_rows(begin, std::min(step + 1, end - begin));
    if (begin == segment.edge) queue_.begin(kernel, job_.model, packs_for(targets), depth, rows_);
    const Index count = std::min(step, segment.end - begin);
    if (is_swept_in_runs()) {
      report.offset = offset(begin);
      queue_.slide(rows, count, timeline.depth(segment, begin, depth), rows_, report,
                   job_.panel.targets);
      continue;
    }
    timeline.find_slots(begin, count + 1, end, slots_);
    for (Index i = 0; i < count; ++i) {
      queue_.push(rows[i]);
      report.offset = offset(slots_[i]);
      if (looks_ahead) report.next_offset = offset(slots_[i + 1]);
      if (report.offset == kNowhere && report.next_offset == kNowhere) continue;
      report.last = rows[i];
      if (report.next_offset != kNowhere) report.next = rows[i + 1];
      depth = timeline.depth(segment, begin + i, depth);
      queue_.solve(depth, rows_, report);
    }
  }
}

}  // namespace lw
