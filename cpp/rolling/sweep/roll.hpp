// Rolling fits of a whole panel.
#pragma once

#include "base/parallel.hpp"
#include "rolling/job.hpp"
#include "rolling/plan.hpp"

namespace lw {

// Writes all of the job's results.
void roll(const RollingJob& job, const Plan& plan, Threads threads);

// Rough cost of any sweep but refits, for choosing threads.
inline double nanoseconds_to_sweep(const Panel& panel, const Timeline& timeline) {
  const double columns = panel.regressors + 1;
  const double decay_factor = timeline.halflife > 0 ? 2 : 1;
  return double(panel.rows) * double(panel.targets) * columns * columns * decay_factor;
}

}  // namespace lw
