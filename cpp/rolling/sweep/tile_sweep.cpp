#include "rolling/sweep/tile_sweep.hpp"

#include "base/paths.hpp"
#include "rolling/kernel/kernels.hpp"

namespace lw {
namespace {

// A load stays in cache while the strips cross it.
constexpr Index kLoadBytes = 2 << 20;
constexpr Index kFewestLoadedRows = 8, kMostLoadedRows = 1024;
// One row in so many, from the head's start, is enough to see that many targets have gaps.
constexpr Index kRowsPerSampledRow = 16;
constexpr Index kSlotsAtOnce = 1024;

}  // namespace

TileSweep::TileSweep(const RollingJob& job, const Plan& plan)
    : job_(job),
      plan_(plan.tiles),
      general_(make_general_kernel(job.model, plan.kernel)),
      shared_(plan_.shares_rotations ? make_shared_kernel(job.model, plan.kernel) : nullptr),
      walk_(job, plan),
      sample_(job, plan, job.panel),
      expects_y_in_range_(plan_.checks_y_in_strips),
      queue_(job.model, plan.windows) {
  if (plan_.shares_rotations) repairs_.emplace(job, plan, *general_);
}

void TileSweep::run(const Segment& whole, Index target, Index targets) {
  if (!job_.reports(whole)) return;
  const Segment segment = job_.needed(whole);
  select(segment, target, targets);

  // The scan of y waits for memory, while a check inside the kernel costs next to nothing.
  if (expects_y_in_range_ && starts_with_many_gaps(segment, target, targets)) {
    walk_.scan_y(false);
    if (sweep(*general_, segment)) {
      note_path<"y checked in strips">();
      walk_.mend_spikes(segment.edge, segment.end);
      return;
    }
    expects_y_in_range_ = false;
  }

  walk_.scan_y(true);
  if (plan_.shares_rotations && sort_targets(segment, targets)) {
    note_path<"shared rotations">();
    sweep(*shared_, segment);
    repair(segment, target);
    walk_.mend_spikes(segment.edge, segment.end);
    return;
  }

  const Index width = plan_.general_takes_whole_tile ? targets : general_tile_width(*general_);
  for (Index done = 0; done < targets; done += width) {
    select(segment, target + done, std::min(width, targets - done));
    sweep(*general_, segment);
    walk_.mend_spikes(segment.edge, segment.end);
  }
}

void TileSweep::select(const Segment& segment, Index target, Index targets) {
  const Index copied_packs = plan_.copies_one_pack ? 1 : packs_for(targets);
  const Index rows = kLoadBytes / bytes_of_row(job_.panel, copied_packs);
  rows_per_load_ =
      std::bit_floor(std::size_t(std::clamp(rows, kFewestLoadedRows, kMostLoadedRows)));
  walk_.select(segment, target, targets, rows_per_load_);
}

// Returns what TileWalk::walk does.
bool TileSweep::sweep(Kernel& kernel, const Segment& segment) {
  walk_.begin(queue_, kernel, segment.edge);
  return walk_.walk(queue_, segment.edge);
}

// Whether the first rows of the head show that repairs would not pay.
bool TileSweep::starts_with_many_gaps(const Segment& segment, Index target, Index targets) {
  const Index rows = std::min(segment.head_rows(), rows_per_load_) / kRowsPerSampledRow;
  if (rows < 2) return false;
  sample_.load(Rectangle{segment.edge, rows, target, targets});
  const double* const gaps = doubles(sample_.gaps());
  const auto is_mixed = [&](double count) { return count > 0 && count < rows; };
  return std::count_if(gaps, gaps + targets, is_mixed) > plan_.most_repaired * targets;
}

// Lists the targets that the shared kernel cannot finish: those that might have a window with a
// gap and yet enough rows. Returns whether they are few.
bool TileSweep::sort_targets(const Segment& segment, Index targets) {
  const Timeline& timeline = job_.timeline;
  const Index longest = timeline.window == 0 ? segment.end + 1 - segment.tail : timeline.window;
  const bool counts_rows = job_.outputs.wants(kNobs);
  gaps_.assign(packs_for(targets), 0.0);
  // Kept loads may reach past the segment. More rows can only add targets to the list.
  Index rows = 0;

  const auto tally = [&](const RowCache<Rectangle>::Found& found) {
    const LoadedRows& loaded = found.loaded;
    rows += loaded.size();
    const Lanes* gaps = loaded.gaps() + found.place.pack;
    for (Lanes& total : gaps_) total += *gaps++;
    gapped_.clear();
    for (Index lane = 0; lane < targets; ++lane) {
      const double missing = doubles(gaps_.data())[lane];
      if (missing == 0) continue;
      const double most_usable = std::min<double>(rows - missing, longest - 1);
      if (counts_rows || most_usable >= job_.model.min_obs) gapped_.push_back(lane);
    }
    return !loaded.rows().first.is_extreme && gapped_.size() <= plan_.most_repaired * targets;
  };
  // The head comes first, which frees the load of the head before to serve as the tail.
  for (Index begin = segment.edge; begin < segment.end; begin += rows_per_load_) {
    if (!tally(walk_.head_load(begin))) return false;
  }
  usable_head_ = gaps_;
  for (Lanes& count : usable_head_) count = double(rows) - count;
  for (Index depth = 1; depth <= segment.tail_rows(); depth += rows_per_load_) {
    if (!tally(walk_.tail_load(depth))) return false;
  }
  tallied_rows_ = rows;
  return true;
}

// Narrows each task to the windows that the shared kernel left as kTooFew, and that may have
// enough rows. A task that has none ends at 0.
void TileSweep::narrow_repairs(const Segment& segment, Index target) {
  note_path<"narrowed repairs">();
  const Timeline& timeline = job_.timeline;
  for (StrandSweep::Task& task : tasks_) {
    task.first = segment.head_rows();
    task.end = 0;
  }
  Index depth = segment.tail_rows();
  for (Index i = 0; i < segment.head_rows(); ++i) {
    if (i % kSlotsAtOnce == 0)
      timeline.find_slots(segment.edge + i, kSlotsAtOnce, segment.end, slots_);
    const Index slot = slots_[i % kSlotsAtOnce];
    if (slot == kNowhere) continue;
    depth = timeline.depth(segment, segment.edge + i, depth);
    const std::int8_t* const status = job_.outputs.status + slot * job_.panel.targets;
    for (StrandSweep::Task& task : tasks_) {
      const double head = doubles(usable_head_.data())[task.target - target];
      const double tail = tallied_rows_ - doubles(gaps_.data())[task.target - target] - head;
      const double most_usable = min(head, i + 1.0) + min(tail, double(depth));
      if (most_usable >= job_.model.min_obs && status[task.target] == kTooFew) {
        task.first = std::min(task.first, i);
        task.end = i + 1;
      }
    }
  }
}

// Redoes the windows of the targets that sort_targets listed.
void TileSweep::repair(const Segment& segment, Index target) {
  if (gapped_.empty()) return;
  tasks_.clear();
  for (const Index lane : gapped_)
    tasks_.push_back({segment, target + lane, 0, segment.head_rows()});
  // A window with too few rows still has a count, and one that is not reported may predict a row.
  if (!job_.outputs.wants(kNobs, kResidOos)) narrow_repairs(segment, target);

  // Lanes advance together, so like goes with like.
  std::ranges::sort(tasks_, {}, &StrandSweep::Task::end);
  for (const StrandSweep::Task& task : tasks_) {
    if (task.end == 0) continue;
    note_path<"repairs">();
    repairs_->add(task);
  }
  repairs_->flush();
}

}  // namespace lw
