#include "bindings/convert.hpp"
#include "rolling/sweep/roll.hpp"

namespace lw {
namespace {

// From one of the two gaps of _solvers/forecasts.py, or None.
Forecast read_gap(py::handle gap) {
  if (gap.is_none()) return {};
  if (py::hasattr(gap, "shift"_name))
    return {.kind = Forecast::kEvenGap, .shift = gap.attr("shift"_name).cast<Index>()};
  return {.kind = Forecast::kUnevenGap,
          .ranges = read_indices(gap.attr("ranges"_name)),
          .rows = read_timeline(gap.attr("timeline"_name))};
}

RollingJob read_job(py::handle problem, py::handle field_names, py::handle gap) {
  return {read_panel(problem.attr("panel"_name)), read_timeline(problem.attr("timeline"_name)),
          read_options(problem.attr("options"_name)), read_fields(field_names), read_gap(gap)};
}

py::dict rolling(py::handle problem, py::handle field_names, py::handle threads, py::handle gap) {
  RollingJob job = read_job(problem, field_names, gap);
  const Plan plan = make_plan(job);

  py::dict arrays;
  const int regressors = job.model.regressors;
  const bool intercept = job.model.intercept;
  const Index targets = job.panel.targets;
  Outputs of_windows = allocate_outputs(job.window_fields(), regressors, intercept,
                                        job.window_slots(), targets, arrays);
  allocate_status(job.window_slots(), targets, of_windows, arrays);
  const Outputs of_forecasts = allocate_outputs(job.forecast_fields(), regressors, intercept,
                                                job.forecast_slots(), targets, arrays);
  job.write_to(of_windows, of_forecasts);

  const int count = read_threads(threads, nanoseconds_to_roll(job, plan));
  {
    const WithoutGil released;
    roll(job, plan, released.threads(count));
  }
  return arrays;
}

// `names` are in the order of the enumeration.
template <class Enumeration>
const char* choice_name(Enumeration value, std::initializer_list<const char*> names) {
  return std::data(names)[std::size_t(value)];
}

// For the tests: the plan that `rolling` would follow.
py::dict describe_plan(py::handle problem, py::handle field_names, py::handle gap) {
  const Plan plan = make_plan(read_job(problem, field_names, gap));
  py::dict shown;
  shown["sweep"] = choice_name(plan.sweep, {"tiles", "strands", "refits"});
  shown["windows"] = choice_name(plan.windows, {"merge", "tree", "rows anew"});
  shown["forecast"] = choice_name(plan.forecast, {"none", "next row", "shifted row", "many rows"});
  shown["kernel.is_unrolled"] = plan.kernel.is_unrolled;
  shown["kernel.is_quick"] = plan.kernel.is_quick;
  shown["kernel.is_lean"] = plan.kernel.is_lean;
  shown["kernel.is_centring"] = plan.kernel.is_centring;
  shown["tiles.in_strips"] = plan.tiles.in_strips;
  shown["tiles.keeping"] = choice_name(plan.tiles.keeping, {"in cache", "least", "checkpoints"});
  shown["tiles.widest"] = plan.tiles.widest;
  shown["tiles.shares_rotations"] = plan.tiles.shares_rotations;
  shown["tiles.most_repaired"] = plan.tiles.most_repaired;
  shown["tiles.general_takes_whole_tile"] = plan.tiles.general_takes_whole_tile;
  shown["tiles.reads_y_in_place"] = plan.tiles.reads_y_in_place;
  shown["tiles.copies_one_pack"] = plan.tiles.copies_one_pack;
  shown["tiles.checks_y_in_strips"] = plan.tiles.checks_y_in_strips;
  shown["tiles.bypasses_cache"] = plan.tiles.bypasses_cache;
  shown["strands.in_strips"] = plan.strands.in_strips;
  shown["strands.writes_in_order"] = plan.strands.writes_in_order;
  shown["strands.rows_per_load"] = plan.strands.rows_per_load;
  return shown;
}

}  // namespace

void bind_rolling(py::module_& module) {
  module.def("rolling", &rolling);
  module.def("describe_plan", &describe_plan);
  module.attr("most_unrolled") = kMostUnrolled;
}

}  // namespace lw
