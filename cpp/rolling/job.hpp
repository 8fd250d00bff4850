// What a rolling call asks for. plan.hpp decides how it is done.
#pragma once

#include "model/panel.hpp"
#include "model/timeline.hpp"
#include "rolling/forecast.hpp"
#include "rolling/model.hpp"

namespace lw {

struct RollingCall {
  Panel panel;
  Timeline timeline;
  Options options;
  FieldSet fields;

  Index slots() const { return timeline.slot_count(panel.rows); }
};

// What a sweep does of that. WholeCall does the rest.
struct RollingJob {
  // `gap` is of one of the two kinds of gap, or kNone. Under an even one, `timeline` leaves out the
  // last `shift` rows of the panel, whose windows no row reports.
  RollingJob(const Panel& panel, const Timeline& timeline, const Options& options, FieldSet fields,
             const Forecast& gap = {});

  // The caller allocates two sets of results. One has a slot for each window that is reported.
  FieldSet window_fields() const { return model.fields & ~forecast_fields(); }
  Index window_slots() const { return timeline.slot_count(panel.rows + forecast.shift); }
  // The other is empty except under an uneven gap, where it has a slot for each row that is.
  FieldSet forecast_fields() const;
  // Under a gap, the slots of rows that have no fit to report are left unwritten.
  void write_to(const Outputs& of_windows, const Outputs& of_forecasts = {});

  // Whether some window of the segment is reported, if only through later rows' resid_oos.
  bool reports(const Segment& segment) const;
  // The part of such a segment that must be swept.
  Segment needed(const Segment& segment) const;

  Panel panel;
  Panel shifted_panel;  // under an even gap: the row that each window's results belong to
  Timeline timeline;
  Model model;
  Forecast forecast;
  Outputs outputs;
  bool is_stream = false;  // whether its factors go on from call to call
};

// No fit ends before a group's first time, so nothing else writes the resid_oos of its rows.
void fill_first_resid_oos(const RollingJob& job);

}  // namespace lw
