#include "rolling/sweep/whole_call.hpp"

#include "groups/passes.hpp"
#include "rolling/solve/staged_outputs.hpp"
#include "rolling/sweep/delivery.hpp"
#include "rolling/sweep/roll.hpp"

namespace lw {
namespace {

GapSurvey survey_any_gap(const Timeline& timeline, Threads threads) {
  return timeline.sources && timeline.keeps_all ? survey_gap(timeline, threads) : GapSurvey{};
}

// The same groups, as far as they lie before `end`.
std::vector<Index> edges_before(const Grouping& grouping, Index end) {
  std::vector<Index> edges(grouping.edges.begin(), std::ranges::lower_bound(grouping.edges, end));
  edges.push_back(end);
  return edges;
}

}  // namespace

WholeCall::WholeCall(const RollingCall& call, Threads threads)
    : call_(call),
      row_plan_(plan_rows(call, survey_any_gap(call.timeline, threads))),
      grouping_(complete_grouping(threads)),
      job_(make_job()),
      plan_(make_plan(job_)) {}

// With `positions` if the rows are out of order, and with `order` too unless they are to move.
Grouping WholeCall::complete_grouping(Threads threads) {
  Grouping grouping = call_.timeline.grouping;
  if (grouping.order && !grouping.positions) {
    inverse_ = inverse_of(grouping.order, call_.panel.rows, threads);
    grouping.positions = inverse_.data();
  } else if (grouping.positions && !grouping.order && !row_plan_.moves_rows) {
    inverse_ = inverse_of(grouping.positions, call_.panel.rows, threads);
    grouping.order = inverse_.data();
  }
  return grouping;
}

RollingJob WholeCall::make_job() {
  Timeline timeline = call_.timeline;
  timeline.grouping = row_plan_.moves_rows ? Grouping{.edges = grouping_.edges} : grouping_;
  if (row_plan_.moves_rows) moved_.emplace(call_.panel);

  Forecast gap;
  if (row_plan_.gap == GapRoute::kShift) {
    // The last windows of a group write to the first rows of the next, which are cleared later.
    gap = {.kind = Forecast::kEvenGap, .shift = row_plan_.shift};
    edges_ = edges_before(timeline.grouping, call_.panel.rows - gap.shift);
    timeline.grouping.edges = edges_;
  } else if (row_plan_.gap == GapRoute::kSourcesOnly) {
    sources_.emplace(timeline);
    gap = {.kind = Forecast::kUnevenGap, .ranges = sources_->ranges.data(), .rows = timeline};
    timeline.keeps_all = false;
    timeline.kept = sources_->positions;
    timeline.slots = nullptr;
  }
  if (!timeline.keeps_all) {
    first_kept_ = timeline.index_kept();
    timeline.first_kept = first_kept_.data();
  }
  return {moved_ ? moved_->panel() : call_.panel, timeline, call_.options, call_.fields, gap};
}

void WholeCall::run(const Outputs& results, Threads threads) {
  if (call_.slots() == 0 || call_.panel.targets == 0) return;
  if (row_plan_.gap == GapRoute::kNone || row_plan_.gap == GapRoute::kShift) {
    run_in_slots_of_rows(results, threads);
  } else {
    run_in_slots_of_sources(results, threads);
  }
}

void WholeCall::sweep(Threads threads) {
  if (moved_) moved_->fill(grouping_.positions, threads);
  roll(job_, plan_, threads);
  moved_.reset();  // before the results take their memory
}

// The sweep writes each row's results, in the slot of its position if the rows have moved.
void WholeCall::run_in_slots_of_rows(const Outputs& results, Threads threads) {
  const Index slots = call_.slots(), targets = call_.panel.targets;
  const bool is_by_position = row_plan_.moves_rows && call_.timeline.keeps_all;
  StagedOutputs staged;
  if (is_by_position) staged.reserve(job_.model, call_.fields, packs_for(slots * targets));
  const Outputs& found = is_by_position ? staged : results;
  job_.write_to(found);
  sweep(threads);

  if (row_plan_.gap == GapRoute::kShift) {
    const Delivery in_place(job_.model, found, slots, targets, threads);
    in_place.clear_first_rows(grouping_, row_plan_.shift);
  }
  if (is_by_position) {
    const Delivery back(job_.model, results, slots, targets, threads);
    back.gather(found, grouping_.positions, nullptr);
  }
}

// The sweep writes each window's results, and only `fitted` and `resid` for each row.
void WholeCall::run_in_slots_of_sources(const Outputs& results, Threads threads) {
  const Timeline& timeline = call_.timeline;
  const Index slots = call_.slots(), targets = call_.panel.targets;
  const bool stages_rows =
      row_plan_.moves_rows && timeline.keeps_all && job_.forecast_fields() != 0;
  StagedOutputs of_windows, of_rows;
  const Index windows = std::max<Index>(1, job_.window_slots());
  of_windows.reserve(job_.model, job_.window_fields(), packs_for(windows * targets));
  if (stages_rows) of_rows.reserve(job_.model, job_.forecast_fields(), packs_for(slots * targets));
  job_.write_to(of_windows, stages_rows ? of_rows : results);
  sweep(threads);

  const Delivery delivery(job_.model, results, slots, targets, threads);
  const Index* const positions = timeline.keeps_all ? grouping_.positions : nullptr;
  if (stages_rows) {
    of_rows.status = nullptr;
    delivery.gather(of_rows, positions, nullptr);
  }
  delivery.gather(of_windows, positions, sources_ ? sources_->places.data() : timeline.sources);
}

double most_nanoseconds_to_roll(const RollingCall& call) {
  const bool may_refit = call.options.method != Method::kAuto || call.options.window_weights;
  return may_refit ? kInfinity : nanoseconds_to_sweep(call.panel, call.timeline);
}

}  // namespace lw
