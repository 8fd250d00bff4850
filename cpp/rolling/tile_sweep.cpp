#include "rolling/tile_sweep.hpp"

namespace lw {
namespace {

constexpr Index kBlockBytes = 2 << 20;
constexpr Index kGeneralTile = 32, kGeneralStateBytes = 1 << 15;
// Above this share of targets with gaps, the general kernel on all beats repairing them.
constexpr double kMostRepaired = 0.3;

Index block_rows(const Panel& panel, Index targets) {
  return std::clamp<Index>(kBlockBytes / bytes_of_row(panel, packs_for(targets)), 8, 1024);
}

}  // namespace

Index general_tile_width(const Kernel& kernel) {
  const Index packs = kGeneralStateBytes / (kernel.state_size(1) * sizeof(Lanes));
  return std::clamp<Index>(packs * kLanes, kLanes, kGeneralTile);
}

bool TileSweep::is_swept_in_runs() const { return job_.slides() && !job_.timeline.grouping.order; }

// In runs, one pack keeps the processor busy, and its tail stays in cache where four would not.
Index TileSweep::general_width() const {
  const Model& model = job_.model;
  const bool is_narrow = model.regressors > 3 && model.regressors <= kMostFixedRegressors;
  return is_narrow && model.is_plain() && is_swept_in_runs() ? kLanes
                                                             : general_tile_width(*general_);
}

TileSweep::TileSweep(const RollingJob& job)
    : job_(job),
      general_(make_general_kernel(job.model)),
      shared_(job.panel.shares_design() ? make_shared_kernel(job.model) : nullptr),
      rows_(job),
      repairs_(job, *general_),
      next_time_(job) {}

void TileSweep::run(const Segment& segment, Index target, Index targets) {
  if (!job_.reports(segment)) return;
  rows_.select(segment, target, targets);
  if (shared_ && sort_targets(segment, targets)) {
    sweep(*shared_, segment, target, targets, gaps_.data());
    return repair(segment, target);
  }
  const Index width = general_width();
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

  const auto tally = [&](const RowCache<Rectangle>::Found& found) {
    const RowBlock& block = found.block;
    rows += block.size();
    const Lanes* gaps = block.gaps() + found.place.pack;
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
    if (!tally(rows_.head(begin, std::min(step + 1, end - begin)))) return false;
  }
  usable_head_ = gaps_;
  for (Lanes& count : usable_head_) count = double(rows) - count;
  for (Index begin = segment.tail; begin < segment.edge; begin += step) {
    if (!tally(rows_.other(begin, std::min(step, segment.edge - begin)))) return false;
  }
  tallied_rows_ = rows;
  return true;
}

// Redoes the windows that the shared kernel left as kTooFew, and that may have enough rows.
void TileSweep::repair(const Segment& segment, Index target) {
  const Timeline& timeline = job_.timeline;
  const bool is_selective = !job_.outputs.wants(kNobs, kResidOos);
  const Index steps = segment.head_rows();
  tasks_.clear();
  for (const Index lane : gapped_)
    tasks_.push_back({segment, target + lane, is_selective * steps, !is_selective * steps});

  constexpr Index kSlotsAtOnce = 1024;
  for (Index i = 0, depth = segment.tail_rows(); is_selective && !tasks_.empty() && i < steps;
       ++i) {
    if (i % kSlotsAtOnce == 0)
      timeline.find_slots(segment.edge + i, kSlotsAtOnce, segment.end, slots_);
    const Index slot = slots_[i % kSlotsAtOnce];
    if (slot == kNowhere) continue;
    depth = timeline.depth(segment, segment.edge + i, depth);
    const std::int8_t* const status = job_.outputs.status + slot * job_.panel.targets;
    for (StrandSweep::Task& task : tasks_) {
      const double head = doubles(usable_head_.data())[task.target - target];
      const double tail = tallied_rows_ - doubles(gaps_.data())[task.target - target] - head;
      if (min(head, i + 1.0) + min(tail, double(depth)) >= job_.model.min_obs &&
          status[task.target] == kTooFew) {
        task.first = std::min(task.first, i);
        task.end = i + 1;
      }
    }
  }
  // Lanes advance together, so like goes with like.
  std::ranges::sort(tasks_, {}, &StrandSweep::Task::end);
  for (const StrandSweep::Task& task : tasks_) {
    if (task.end > 0) repairs_.add(task);
  }
  repairs_.flush();
}

void TileSweep::sweep(Kernel& kernel, const Segment& segment, Index target, Index targets,
                      const Lanes* gaps) {
  const Timeline& timeline = job_.timeline;
  const Index step = block_rows(job_.panel, targets);
  const Index end = std::min(segment.end + 1, timeline.group_end(segment));
  const bool looks_ahead = job_.predicts_next_row();
  const auto offset = [&](Index slot) {
    return slot == kNowhere ? kNowhere : slot * job_.panel.targets + target;
  };
  Report report{.outputs = &job_.outputs, .targets = targets, .gaps = gaps};
  report.ahead = (targets > kGeneralTile ? 1 : targets > kLanes ? 4 : 8) * job_.panel.targets;
  Index depth = segment.tail_rows();
  WindowQueue& queue = gaps ? shared_queue_ : general_queue_;
  rows_.select(segment, target, targets);

  for (Index begin = segment.edge; begin < segment.end; begin += step) {
    const Rows rows = rows_.head(begin, std::min(step + 1, end - begin)).rows();
    if (begin == segment.edge) queue.begin(kernel, job_.model, packs_for(targets), depth, rows_);
    const Index count = std::min(step, segment.end - begin);
    timeline.find_slots(begin, count + 1, end, slots_);
    const auto depths_at = [&](Index i) {
      return same_depth(depth = timeline.depth(segment, begin + i, depth));
    };
    queue.sweep(
        rows, count, rows_, report, is_swept_in_runs() ? job_.panel.targets : 0,
        [&](Index i) {
          return Stop{offset(slots_[i]), looks_ahead ? offset(slots_[i + 1]) : kNowhere};
        },
        depths_at,
        [&](Index i) {
          if (!job_.predicts_next_time()) return;
          next_time_.predict(queue, depths_at(i), rows_, begin + i, timeline.group_end(segment),
                             target, targets);
        });
  }
}

}  // namespace lw
