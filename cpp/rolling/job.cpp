#include "rolling/job.hpp"

#include <cassert>

namespace lw {
namespace {

// The same columns, `shift` rows further on.
Panel moved_on(Panel panel, Index shift) {
  const auto move = [shift](Strided& part) { part.data += shift * part.stride[0]; };
  move(panel.y);
  move(panel.x.whole);
  move(panel.weights);
  if (panel.x.columns) {
    const auto columns = std::make_shared<std::vector<Strided>>(*panel.x.columns);
    std::ranges::for_each(*columns, move);
    panel.x.columns = columns;
  }
  return panel;
}

}  // namespace

RollingJob::RollingJob(const Panel& given_panel, const Timeline& given_timeline,
                       const Options& options, FieldSet fields, const Forecast& gap)
    : panel(given_panel),
      timeline(given_timeline),
      model(options, panel.regressors, timeline.halflife, timeline.window, fields,
            bool(panel.weights)),
      forecast(gap) {
  if (model.wants(kResidOos)) {
    assert(gap.kind == Forecast::kNone);
    forecast.kind = Forecast::kNextTime;
  }
  if (forecast.kind == Forecast::kUnevenGap && !model.wants(kFitted, kResid)) forecast = {};
  if (forecast.kind == Forecast::kEvenGap) {
    assert(forecast.shift > 0 && forecast.shift < panel.rows);
    panel.rows -= forecast.shift;
    shifted_panel = moved_on(panel, forecast.shift);
  }
  model.forecast = forecast.kind;
  model.expands = timeline.expands();
}

FieldSet RollingJob::forecast_fields() const {
  if (forecast.kind != Forecast::kUnevenGap) return 0;
  return model.fields & only_fields(kFitted, kResid);
}

void RollingJob::write_to(const Outputs& of_windows, const Outputs& of_forecasts) {
  outputs = of_windows;
  switch (forecast.kind) {
    case Forecast::kNone:
      break;
    case Forecast::kNextTime:
      forecast.resid = of_windows.data[kResidOos];
      break;
    case Forecast::kEvenGap: {
      const Index skipped = forecast.shift * panel.targets;
      outputs.status += skipped;
      for (double*& plane : outputs.data) {
        if (plane) plane += skipped;
      }
      break;
    }
    case Forecast::kUnevenGap:
      forecast.fitted = of_forecasts.data[kFitted];
      forecast.resid = of_forecasts.data[kResid];
      break;
  }
}

bool RollingJob::reports(const Segment& segment) const {
  Index end = segment.end;
  if (forecast.kind == Forecast::kNextTime)
    end = timeline.time_end(segment.end, timeline.group_end(segment));
  return timeline.keeps_any(segment.edge, end);
}

Segment RollingJob::needed(const Segment& segment) const {
  return forecast.kind == Forecast::kNextTime ? segment : timeline.trimmed(segment);
}

void fill_first_resid_oos(const RollingJob& job) {
  if (job.forecast.kind != Forecast::kNextTime) return;
  const Grouping& grouping = job.timeline.grouping;
  const Index targets = job.panel.targets;
  std::vector<Index> slots;
  for (Index group = 0; group < grouping.groups(); ++group) {
    const Index begin = grouping.edges[group];
    const Index end = job.timeline.time_end(begin, grouping.edges[group + 1]);
    job.timeline.find_slots(begin, end - begin, end, slots);
    for (const Index slot : slots) {
      if (slot != kNowhere) std::fill_n(job.forecast.resid + slot * targets, targets, kNaN);
    }
  }
}

}  // namespace lw
