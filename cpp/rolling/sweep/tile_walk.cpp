#include "rolling/sweep/tile_walk.hpp"

#include "base/paths.hpp"
#include "rolling/sweep/spikes.hpp"

namespace lw {
namespace {

constexpr Index kWidestGeneralTile = 32, kGeneralStateBytes = 1 << 15;

// How far ahead results are asked from memory. A strip goes along its rows, and other tiles down.
constexpr Index kPacksAheadInStrips = 8, kRowsAheadInNarrowTiles = 4;

}  // namespace

Index general_tile_width(const Kernel& kernel) {
  const Index packs = kGeneralStateBytes / (kernel.state_size(1) * sizeof(Lanes));
  return std::clamp<Index>(packs * kLanes, kLanes, kWidestGeneralTile);
}

TileWalk::TileWalk(const RollingJob& job, const Plan& plan)
    : job_(job),
      plan_(plan),
      cache_(job, plan),
      shifted_(job, plan, job.shifted_panel),
      forecaster_(job, plan) {}

void TileWalk::select(const Segment& segment, Index target, Index targets, Index rows_per_load) {
  segment_ = segment;
  target_ = target;
  targets_ = targets;
  rows_per_load_ = rows_per_load;
}

RowCache<Rectangle>::Found TileWalk::head_load(Index begin) {
  Index end = std::min(begin + rows_per_load_, segment_.end);
  if (plan_.forecast == ForecastRoute::kNextRow && end < group_end()) ++end;
  return cache_.head(area(begin, end - begin), scans_y_);
}

RowCache<Rectangle>::Found TileWalk::tail_load(Index depth) {
  const Index end = segment_.edge - (depth - 1) / rows_per_load_ * rows_per_load_;
  const Index begin = std::max(segment_.tail, end - rows_per_load_);
  return cache_.other(area(begin, end - begin));
}

// Every row that a window will hold passes through here.
Rows TileWalk::screened(const RowCache<Rectangle>::Found& found) {
  if (!plan_.screens_spikes) return found.rows();
  screen_->widen(designs());
  return found.screened(*screen_);
}

Rows TileWalk::rows(const Depths& starts, Index count) {
  // Strips ask for a few rows at a time, which one load then serves.
  if (plan_.tiles.keeping == Keeping::kCheckpoints) tail_load(starts[0]);
  return screened(cache_.other(area(segment_.edge - starts[0], count)));
}

Rows TileWalk::window_rows(Index start, Index count) {
  const Rectangle whole = area(segment_.tail, segment_.end - segment_.tail);
  const Index row_bytes = bytes_of_row(job_.panel, packs_for(targets_));
  return screened(cache_.window(area(segment_.edge - start, count), whole, row_bytes));
}

Offsets TileWalk::offsets_at(Index i) const {
  const auto offset_of = [&](Index slot) {
    return slot == kNowhere ? kNowhere : slot * job_.panel.targets + target_;
  };
  Offsets offsets{.own = offset_of(slots_[i])};
  if (plan_.forecast == ForecastRoute::kNextRow) offsets.next = offset_of(slots_[i + 1]);
  return offsets;
}

Depths TileWalk::depths_at(Index i) {
  depth_ = job_.timeline.depth(segment_, load_begin_ + i, depth_);
  return same_depth(depth_);
}

DepthsOfWindows TileWalk::list_depths(Index first, Index end) {
  listed_depths_.clear();
  for (Index i = first; i < end; ++i) listed_depths_.push_back(depths_at(i));
  return {.listed = listed_depths_.data()};
}

bool TileWalk::ends_time_at(Index i) const {
  return job_.timeline.has_next_time(load_begin_ + i, group_end());
}

Index TileWalk::depth_of(Index position) const {
  return std::max<Index>(0, segment_.edge - job_.timeline.window_start(position, segment_.group));
}

void TileWalk::begin(WindowQueue& queue, Kernel& kernel, Index first) {
  // The head comes first, which frees the load of the head before to serve as the tail.
  head_load(first);
  screen_->resize(designs(), job_.panel.regressors);
  screen_->clear();
  queue.begin(kernel, packs_for(targets_), segment_.tail_rows(), plan_.tiles.keeping, *this);
}

void TileWalk::mend_spikes(Index first, Index end) const {
  if (!plan_.screens_spikes) return;
  const bool is_shared = screen_->designs() == 1;
  for (Index pack = 0; pack < screen_->designs(); ++pack) {
    if (!any(screen_->suspects(pack))) continue;
    Segment part = segment_;
    part.end = end;
    const Index end_lane = is_shared ? targets_ : std::min(targets_, (pack + 1) * kLanes);
    lw::mend_spikes(job_, part, first, target_ + pack * kLanes, target_ + end_lane);
  }
}

void TileWalk::forecast(WindowQueue& queue, Index position) {
  const Forecaster::Lane first{.position = position, .group_end = group_end(), .target = target_};
  forecaster_.predict(queue, same_depth(depth_of(position)), *this, first, targets_);
}

// What the reports of all windows have in common.
Report TileWalk::blank_report() const {
  Report report{.outputs = &job_.outputs, .targets = targets_};
  report.bypasses_cache = plan_.tiles.bypasses_cache;
  if (plan_.tiles.in_strips) {
    report.ahead = kPacksAheadInStrips * kLanes;
  } else {
    const Index rows = targets_ > kWidestGeneralTile ? 1 : kRowsAheadInNarrowTiles;
    report.ahead = rows * job_.panel.targets;
  }
  return report;
}

bool TileWalk::walk(WindowQueue& queue, Index first) {
  Report report = blank_report();
  depth_ = std::min(depth_of(first), segment_.tail_rows());
  bool is_in_range = true;
  for (load_begin_ = first; load_begin_ < segment_.end; load_begin_ += rows_per_load_) {
    const Index count = std::min(rows_per_load_, segment_.end - load_begin_);
    const RowCache<Rectangle>::Found head = head_load(load_begin_);
    const Rows entering = screened(head);
    HeadRows rows{.entering = entering, .reported = entering, .first = 0, .count = count};
    if (plan_.forecast == ForecastRoute::kShiftedRow) {
      shifted_.load(area(load_begin_, count));
      rows.reported = shifted_.rows();
    }
    job_.timeline.find_slots(load_begin_, count + 1, group_end(), slots_);

    Sizes y_sizes;
    report.y_sizes = scans_y_ ? nullptr : &y_sizes;
    if (plan_.tiles.in_strips) {
      slide_rows(*this, queue, rows, report, job_.panel.targets, job_.timeline);
    } else {
      step_rows(*this, queue, rows, report, job_, plan_);
    }
    is_in_range = scans_y_ || head.loaded.admits(y_sizes);
    if (!is_in_range) break;
  }
  if (report.bypasses_cache) {
    note_path<"results past the cache">();
    finish_streaming();
  }
  return is_in_range;
}

}  // namespace lw
