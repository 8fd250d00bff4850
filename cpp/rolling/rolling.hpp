// Rolling fits of a whole panel.
#pragma once

#include "dense/regression.hpp"
#include "rolling/timeline.hpp"
#include "support/parallel.hpp"

namespace lw {

struct RollingJob {
  Panel panel;
  Timeline timeline;
  Model model;
  Outputs outputs;

  // Factors of squares have too little range for the lightest of window weights.
  bool needs_refits() const {
    return model.method != Method::kAuto || model.least_window_weight < 1e-100;
  }

  // Whether each window is the last one moved on by a row, and is reported.
  bool slides() const { return timeline.keeps_all && !timeline.clock && !outputs.wants(kResidOos); }

  // Whether some window of the segment is reported, if only through the next row's resid_oos.
  bool reports(const Segment& segment) const {
    return timeline.keeps_any(segment.edge, segment.end + outputs.wants(kResidOos));
  }
};

// Updates factors row by row, at a cost per window that does not depend on its length.
void roll(const RollingJob& job, Threads threads);

// Refits every window with the dense solver.
void refit(const RollingJob& job, Threads threads);

// No fit ends before a group's first row, so nothing else writes that row's resid_oos.
void blank_first_resid_oos(const RollingJob& job);

}  // namespace lw
