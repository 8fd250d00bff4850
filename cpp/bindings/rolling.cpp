#include "bindings/convert.hpp"
#include "rolling/sweep/whole_call.hpp"

namespace lw {
namespace {

RollingCall read_call(py::handle problem, py::handle field_names) {
  return {read_panel(problem.attr("panel"_name)), read_timeline(problem.attr("timeline"_name)),
          read_options(problem.attr("options"_name)), read_fields(field_names)};
}

py::dict rolling(py::handle problem, py::handle field_names, py::handle threads) {
  const RollingCall call = read_call(problem, field_names);
  const Panel& panel = call.panel;
  py::dict arrays;
  Outputs results = allocate_outputs(call.fields, panel.regressors, call.options.intercept,
                                     call.slots(), panel.targets, arrays);
  allocate_status(call.slots(), panel.targets, results, arrays);

  const int count = read_threads(threads, most_nanoseconds_to_roll(call));
  {
    const WithoutGil released;
    WholeCall(call, released.threads(count)).run(results, released.threads(count));
  }
  return arrays;
}

// `names` are in the order of the enumeration.
template <class Enumeration>
const char* choice_name(Enumeration value, std::initializer_list<const char*> names) {
  return std::data(names)[std::size_t(value)];
}

// For the tests: the plan that `rolling` would follow.
py::dict describe_plan(py::handle problem, py::handle field_names) {
  const RollingCall call = read_call(problem, field_names);
  const WholeCall whole(call, {});
  const Plan& plan = whole.plan();
  py::dict shown;
  shown["moves_rows"] = whole.row_plan().moves_rows;
  shown["gap"] =
      choice_name(whole.row_plan().gap, {"none", "shift", "all windows", "sources only"});
  shown["sweep"] = choice_name(plan.sweep, {"tiles", "strands", "refits"});
  shown["windows"] = choice_name(plan.windows, {"merge", "tree", "rows anew"});
  shown["forecast"] = choice_name(plan.forecast, {"none", "next row", "shifted row", "many rows"});
  shown["kernel.is_unrolled"] = plan.kernel.is_unrolled;
  shown["kernel.is_quick"] = plan.kernel.is_quick;
  shown["kernel.form"] =
      choice_name(plan.kernel.form, {"lean", "lean restricted", "with relevance", "plain", "any"});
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
  shown["strands.unsolved_rows"] = plan.strands.unsolved_rows;
  shown["strands.least_stretched_rows"] = plan.strands.least_stretched_rows;
  return shown;
}

}  // namespace

void bind_rolling(py::module_& module) {
  module.def("rolling", &rolling);
  module.def("describe_plan", &describe_plan);
  module.attr("most_unrolled") = kMostUnrolled;
}

}  // namespace lw
