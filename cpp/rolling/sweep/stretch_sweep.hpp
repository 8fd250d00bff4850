// Expanding windows on a few long series, with a stretch (rolling/stretch.hpp) in each lane. All
// stretches are factored side by side, those factors are folded into the prefix of each, and then
// all are swept from their prefixes. The bits are those of one Head that takes the rows in turn.
#pragma once

#include "base/parallel.hpp"
#include "rolling/job.hpp"
#include "rolling/plan.hpp"

namespace lw {

// Every group that has the plan's least_stretched_rows. Returns how many rows those have.
Index sweep_stretches(const RollingJob& job, const Plan& plan, Threads threads);

}  // namespace lw
