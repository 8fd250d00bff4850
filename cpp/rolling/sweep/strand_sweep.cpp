#include "rolling/sweep/strand_sweep.hpp"

#include <numeric>

#include "base/paths.hpp"
#include "rolling/sweep/delivery.hpp"
#include "rolling/sweep/spikes.hpp"

namespace lw {
namespace {

constexpr Index kCacheLine = 64;

// Without an early exit, which would keep it from SIMD.
bool are_all_ok(const std::int8_t* codes, Index count) {
  return std::accumulate(codes, codes + count, std::int8_t(kOk), std::bit_or<std::int8_t>()) == kOk;
}

}  // namespace

StrandSweep::StrandSweep(const RollingJob& job, const Plan& plan, Kernel& general_kernel)
    : job_(job),
      plan_(plan),
      kernel_(general_kernel),
      rows_ahead_(plan.forecast == ForecastRoute::kNextRow ? 1 : 0),
      cache_(job, plan),
      shifted_(job, plan, job.shifted_panel),
      queue_(job.model, plan.windows),
      forecaster_(job, plan) {
  staged_.reserve(job.model, job.outputs.fields, plan.strands.rows_per_load);
  screen_.resize(1, job.panel.regressors);
}

void StrandSweep::add(const Task& task) {
  tasks_[used_] = task;
  if (++used_ == kLanes) flush();
}

void StrandSweep::flush() {
  if (used_ == 0) return;
  sweep(nullptr);
  const Mask suspects = screen_.suspects(0);
  for (int lane = 0; lane < used_; ++lane) {
    if (!suspects[lane]) continue;
    const Task& task = tasks_[lane];
    mend_spikes(job_, task.segment, task.segment.edge + task.first, task.target, task.target + 1);
  }
  used_ = 0;
}

void StrandSweep::sweep_stretches(std::span<const Task> tasks, const Prefix& prefix) {
  assert(used_ == 0 && !tasks.empty() && tasks.size() <= kLanes);
  std::ranges::copy(tasks, tasks_.begin());
  used_ = int(tasks.size());
  sweep(&prefix);
  used_ = 0;
}

void StrandSweep::sweep(const Prefix* prefix) {
  depths_ = {};
  first_ = tasks_[0].first;
  end_ = 0;
  for (int lane = 0; lane < used_; ++lane) {
    depths_[lane] = tasks_[lane].segment.tail_rows();
    first_ = std::min(first_, tasks_[lane].first);
    end_ = std::max(end_, tasks_[lane].end);
  }
  deepest_ = std::ranges::max(depths_);
  if (!job_.timeline.clock) depths_ = same_depth(deepest_);

  screen_.clear();
  const Index rows_per_load = plan_.strands.rows_per_load;
  for (load_begin_ = 0; load_begin_ < end_; load_begin_ += rows_per_load) {
    const Index count = std::min(rows_per_load, end_ - load_begin_);
    sweep_load(count, prefix);
    scatter(count);
  }
}

Strands StrandSweep::area(const Depths& starts, Index count) const {
  Strands strands{.used = used_, .rows = count};
  for (int lane = 0; lane < used_; ++lane) {
    const Segment& segment = tasks_[lane].segment;
    strands.lanes[lane] = {
        .target = tasks_[lane].target,
        .begin = segment.edge - starts[lane],
        .first = segment.tail,
        .end = std::min(segment.end + rows_ahead_, job_.timeline.group_end(segment))};
  }
  return strands;
}

Rows StrandSweep::rows(const Depths& starts, Index count) {
  return cache_.other(area(starts, count)).screened(screen_);
}

Rows StrandSweep::window_rows(Index start, Index count) {
  const Strands whole = area(same_depth(deepest_), deepest_ + end_);
  const Index row_bytes = bytes_of_row(job_.panel, 1);
  return cache_.window(area(same_depth(start), count), whole, row_bytes).screened(screen_);
}

// A window is solved in all lanes if any lane reports it. The next row's resid_oos is staged
// beside the window that gives it.
Offsets StrandSweep::offsets_at(Index i) const {
  const bool keeps_all = job_.timeline.keeps_all;
  if (!keeps_all && (reporting_lanes_[i] | reporting_lanes_[i + rows_ahead_]) == 0) return {};
  return {.own = i * kLanes, .next = rows_ahead_ > 0 ? i * kLanes : kNowhere};
}

const Depths& StrandSweep::depths_at(Index i) {
  const Timeline& timeline = job_.timeline;
  const Index row = load_begin_ + i;
  if (!timeline.clock) {
    // Counting rows, all lanes can share one depth: a shorter tail is padded with missing rows.
    const Segment& segment = tasks_[0].segment;
    depths_ = same_depth(timeline.depth(segment, segment.edge + row, depths_[0]));
    return depths_;
  }
  // A lane whose window serves no row may keep the depth of an earlier one.
  const bool needs_all = timeline.keeps_all || job_.forecast.kind == Forecast::kNextTime;
  Index before = deepest_;
  for (unsigned left = needs_all ? (1u << used_) - 1 : reporting_lanes_[i]; left != 0;
       left &= left - 1) {
    const int lane = std::countr_zero(left);
    const Segment& segment = tasks_[lane].segment;
    const Index position = std::min(segment.edge + row, segment.end - 1);
    // Groups mostly share their times, so the depth of the lane before saves most of the search.
    if (before < depths_[lane] && timeline.is_no_deeper(segment, position, before))
      depths_[lane] = before;
    depths_[lane] = timeline.depth(segment, position, depths_[lane]);
    before = depths_[lane];
  }
  return depths_;
}

DepthsOfWindows StrandSweep::list_depths(Index first, Index end) {
  const Timeline& timeline = job_.timeline;
  listed_depths_.resize(end - first);
  timeline.clock.with_type([&](const auto* ticks) {
    for (Index i = first; i < end; ++i) {
      for (int lane = 0; lane < used_; ++lane) {
        const Segment& segment = tasks_[lane].segment;
        const Index position = std::min(segment.edge + load_begin_ + i, segment.end - 1);
        depths_[lane] = timeline.next_depth(ticks, segment, position, depths_[lane]);
      }
      listed_depths_[i - first] = depths_;
    }
  });
  return {.listed = listed_depths_.data(), .differ_by_lane = true};
}

bool StrandSweep::ends_time_at(Index i) const {
  const Timeline& timeline = job_.timeline;
  const Index row = load_begin_ + i;
  return std::any_of(tasks_.begin(), tasks_.begin() + used_, [&](const Task& task) {
    return row < task.end &&
           timeline.has_next_time(task.segment.edge + row, timeline.group_end(task.segment));
  });
}

void StrandSweep::forecast_from(WindowQueue& queue, Index i) {
  const Index row = load_begin_ + i;
  std::array<Forecaster::Lane, kLanes> lanes;
  for (int lane = 0; lane < used_; ++lane) {
    const Task& task = tasks_[lane];
    if (row >= task.end) continue;
    lanes[lane] = {.position = task.segment.edge + row,
                   .group_end = job_.timeline.group_end(task.segment),
                   .target = task.target};
  }
  forecaster_.predict(queue, depths_, *this, lanes);
}

void StrandSweep::find_reported(const Strands& head) {
  reporting_lanes_.assign(head.rows, 0);
  for (int lane = 0; lane < used_; ++lane) {
    const Strand& strand = head.lanes[lane];
    const Index end = std::min(strand.end, strand.begin + head.rows);
    reported_[lane].clear();
    job_.timeline.for_each_slot(strand.begin, end, [&](Index position, Index slot) {
      reported_[lane].push_back({position - strand.begin, slot});
      reporting_lanes_[position - strand.begin] |= 1u << lane;
    });
  }
}

void StrandSweep::sweep_load(Index count, const Prefix* prefix) {
  const Strands head = area(same_depth(-load_begin_), count + rows_ahead_);
  if (!plan_.strands.writes_in_order) find_reported(head);

  // The head comes first, which frees the load of the head before to serve as the tail.
  const Rows entering = cache_.head(head).screened(screen_);
  HeadRows rows{.entering = entering,
                .reported = entering,
                .first = std::clamp<Index>(first_ - load_begin_, 0, count),
                .count = count};
  if (plan_.forecast == ForecastRoute::kShiftedRow) {
    shifted_.load(head);
    rows.reported = shifted_.rows();
  }
  if (deepest_ == 0 && !prefix) {
    const Index too_few = std::clamp<Index>(plan_.strands.unsolved_rows - load_begin_, 0, count);
    if (too_few > rows.first) note_path<"first rows unsolved">();
    rows.first = std::max(rows.first, too_few);
    clear_results(job_.model, staged_, 0, too_few * kLanes);
  }
  if (load_begin_ == 0) {
    const bool is_one_strip = plan_.strands.in_strips && count == end_ && !job_.timeline.clock;
    const Keeping keeping = is_one_strip ? Keeping::kCheckpoints : Keeping::kInCache;
    queue_.begin(kernel_, 1, deepest_, keeping, *this);
    if (prefix) queue_.go_on_from(*prefix);
  }

  const Report report{.outputs = &staged_, .targets = kLanes};
  if (plan_.strands.in_strips) {
    slide_rows(*this, queue_, rows, report, kLanes, job_.timeline);
  } else {
    step_rows(*this, queue_, rows, report, job_, plan_);
  }
}

// Each staged value belongs to the row `rows_ahead` after its window's last.
template <class Value>
void StrandSweep::scatter_plane(const Value* staged, Value* plane, Index count,
                                Index rows_ahead) const {
  constexpr Index kPerLine = kCacheLine / sizeof(Value);
  const Index targets = job_.panel.targets;
  for (int lane = 0; lane < used_; ++lane) {
    const Task& task = tasks_[lane];
    const Index first = std::max<Index>(0, task.first - load_begin_);
    const Index end = std::min(count, task.end - load_begin_);
    const Value* const from = staged + lane;
    Value* const to = plane + task.target;
    if (!plan_.strands.writes_in_order) {
      for (const Reported& reported : reported_[lane]) {
        const Index i = reported.row - rows_ahead;
        if (first <= i && i < end) to[reported.slot * targets] = from[i * kLanes];
      }
      continue;
    }
    const Index row = task.segment.edge + load_begin_;
#pragma GCC unroll 4
    for (Index i = first; i < end; ++i) to[(row + i) * targets] = from[i * kLanes];
    if (targets > 1) continue;
    // The lane most often goes on where it ends now.
    for (Index i = 0; i < end; i += kPerLine) __builtin_prefetch(to + row + end + i, 1, 2);
  }
}

// Copies the staged results of a load to their slots.
void StrandSweep::scatter(Index count) {
  const Outputs& outputs = job_.outputs;
  const bool is_one_series = plan_.strands.writes_in_order && job_.panel.targets == 1;
  if (is_one_series && are_all_ok(staged_.status, count * kLanes)) {
    note_path<"statuses in bulk">();
    for (int lane = 0; lane < used_; ++lane) {
      const Task& task = tasks_[lane];
      const Index rows = std::min(count, task.end - load_begin_);
      if (rows > 0) std::fill_n(outputs.status + task.segment.edge + load_begin_, rows, kOk);
    }
  } else {
    scatter_plane(staged_.status, outputs.status, count, 0);
  }
  for_each_field(outputs.fields, [&](Field field) {
    if (field == kResidOos && rows_ahead_ == 0) return;  // the Forecaster has written it
    const Index rows_ahead = field == kResidOos ? 1 : 0;
    const Index planes = plane_count(field, job_.model.regressors, job_.model.intercept);
    for (Index plane = 0; plane < planes; ++plane)
      scatter_plane(staged_.plane(field, plane), outputs.plane(field, plane), count, rows_ahead);
  });
}

}  // namespace lw
