// The loop that takes loaded rows through a WindowQueue, for tiles, strands and streams.
#pragma once

#include <concepts>

#include "rolling/job.hpp"
#include "rolling/plan.hpp"
#include "rolling/window/queue.hpp"

namespace lw {

// One load of a head's rows. The windows before `first` are not wanted.
struct HeadRows {
  Rows entering;  // under ForecastRoute::kNextRow, with one more row than `count`
  Rows reported;  // whose `fitted` each window gives: those, or else the shifted rows
  Index first, count;
};

// Where in each plane a window's own results go, and the resid_oos of the next row.
struct Offsets {
  Index own = kNowhere, next = kNowhere;
};

// What the loop asks of a sweep, about the window that ends at row i of the load.
template <class T>
concept Sweeping =
    std::derived_from<T, RowSource> && requires(T& sweep, WindowQueue& queue, Index i) {
      { sweep.offsets_at(i) } -> std::same_as<Offsets>;
      // The loop asks for these with i ascending.
      { sweep.depths_at(i) } -> std::convertible_to<Depths>;
      // Under a clock, in place of that: those of the windows from one row to before another.
      { sweep.list_depths(i, i) } -> std::same_as<DepthsOfWindows>;
      // Whether, in some lane, the next row of the group has another time.
      { sweep.ends_time_at(i) } -> std::same_as<bool>;
      // Hands that window, which is the queue's last, to a Forecaster.
      sweep.forecast_from(queue, i);
    };

// What lets a window predict the next row.
inline LaterRows next_row(const HeadRows& rows, Index i, const Offsets& offsets,
                          const Outputs& outputs) {
  if (offsets.next == kNowhere) return {};
  return {.rows = rows.entering.from(i + 1),
          .count = 1,
          .resid = outputs.plane(kResidOos) + offsets.next};
}

// Every window is reported, and its results lie `offset_step` after those of the one before.
void slide_rows(Sweeping auto& sweep, WindowQueue& queue, const HeadRows& rows, Report report,
                Index offset_step, const Timeline& timeline) {
  queue.push(rows.entering, rows.first);
  if (rows.first == rows.count) return;
  DepthsOfWindows depths;
  if (timeline.clock) depths = sweep.list_depths(rows.first, rows.count);
  // A group's last window has no row to predict, and so a strip of its own.
  const Index last = rows.count - 1;
  const bool last_predicts = sweep.offsets_at(last).next != kNowhere;
  Index i = rows.first;
  while (i < rows.count) {
    const Offsets offsets = sweep.offsets_at(i);
    const Index end = offsets.next != kNowhere && !last_predicts ? last : rows.count;
    report.offset = offsets.own;
    report.last = rows.reported.from(i);
    report.later = next_row(rows, i, offsets, *report.outputs);
    report.later.window_step = offset_step;
    if (!timeline.clock) depths.first = sweep.depths_at(i)[0];
    const Index solved =
        queue.slide(rows.entering.from(i), end - i, depths, sweep, report, offset_step);
    i += solved;
    if (timeline.clock) depths.listed += solved;
  }
}

// Rows wait until a window needs them, since a run of rows is pushed faster than each alone.
void step_rows(Sweeping auto& sweep, WindowQueue& queue, const HeadRows& rows, Report report,
               const RollingJob& job, const Plan& plan) {
  queue.expect(rows.count);
  Index pushed = 0;
  for (Index i = rows.first; i < rows.count; ++i) {
    const Offsets offsets = sweep.offsets_at(i);
    const bool is_reported = offsets.own != kNowhere || offsets.next != kNowhere;
    bool forecasts = false;
    if (plan.forecast == ForecastRoute::kManyRows)
      forecasts = job.forecast.kind == Forecast::kUnevenGap ? is_reported : sweep.ends_time_at(i);
    if (!is_reported && !forecasts) continue;

    queue.push(rows.entering.from(pushed), i + 1 - pushed);
    pushed = i + 1;
    const Depths& depths = sweep.depths_at(i);
    if (is_reported) {
      report.offset = offsets.own;
      report.last = rows.reported.from(i);
      report.later = next_row(rows, i, offsets, *report.outputs);
      queue.solve(depths, sweep, report);
    }
    if (forecasts) sweep.forecast_from(queue, i);
  }
  if (pushed < rows.count) queue.push(rows.entering.from(pushed), rows.count - pushed);
}

}  // namespace lw
