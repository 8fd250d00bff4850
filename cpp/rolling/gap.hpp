// Under `gap`, each row shows the fit of an earlier window of its group: its *source*.
#pragma once

#include "base/owned.hpp"
#include "base/parallel.hpp"
#include "model/timeline.hpp"

namespace lw {

// Of all rows of a timeline that has sources.
struct GapSurvey {
  Index shift = 0;  // if each row's source is so many rows before it, wherever there is such a row
  Index sources = 0;  // how many windows are one
};

GapSurvey survey_gap(const Timeline& timeline, Threads threads);

// The windows that are the source of a reported row.
struct SourceWindows {
  explicit SourceWindows(const Timeline& timeline);

  std::vector<Index> positions;  // ascending
  std::vector<Index> ranges;     // as Forecast::ranges
  // For each position, or for each slot if only some rows are reported: the place of its source
  // among those windows, or kNowhere.
  Owned<Index> places;
};

}  // namespace lw
