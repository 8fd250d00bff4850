// A rolling call from start to end. Around the sweep it may move the rows into order and the
// results back, and under `gap` it gives each row the results of its source.
#pragma once

#include <optional>

#include "rolling/gap.hpp"
#include "rolling/job.hpp"
#include "rolling/plan.hpp"
#include "rolling/sweep/moved_rows.hpp"

namespace lw {

class WholeCall {
 public:
  // It plans, and reads no value of the panel yet. The call must outlast it.
  WholeCall(const RollingCall& call, Threads threads);
  WholeCall(const WholeCall&) = delete;

  const RowPlan& row_plan() const { return row_plan_; }
  const Plan& plan() const { return plan_; }

  // `results` has the call's fields and the status, in call.slots() slots.
  void run(const Outputs& results, Threads threads);

 private:
  Grouping complete_grouping(Threads threads);
  RollingJob make_job();
  void run_in_slots_of_rows(const Outputs& results, Threads threads);
  void run_in_slots_of_sources(const Outputs& results, Threads threads);
  void sweep(Threads threads);

  const RollingCall& call_;
  RowPlan row_plan_;
  // What the job views, besides the call's own arrays.
  std::optional<MovedRows> moved_;
  std::optional<SourceWindows> sources_;
  Owned<Index> inverse_;
  std::vector<Index> edges_, first_kept_;
  Grouping grouping_;
  RollingJob job_;
  Plan plan_;
};

// Rough cost, for deciding whether threads could pay.
double most_nanoseconds_to_roll(const RollingCall& call);

}  // namespace lw
