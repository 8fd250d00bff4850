#include "bindings/records.hpp"
#include "dense/regression.hpp"

namespace lw {
namespace {

py::dict ols(py::handle problem, int threads) {
  const Panel panel = read_panel(problem.attr("panel"_name));
  const Options options = read_options(problem.attr("options"_name));
  const Grouping grouping = read_grouping(problem.attr("timeline"_name).attr("grouping"_name));
  constexpr FieldSet kAll = fields_with(kOfOls), kOfRows = fields_with(kPerRow);
  py::dict arrays;
  Outputs outputs = allocate_outputs(kAll & ~kOfRows, panel.regressors, options.intercept,
                                     grouping.groups(), panel.targets, arrays);
  allocate_status(grouping.groups(), panel.targets, outputs, arrays);
  const Outputs row_outputs = allocate_outputs(kOfRows, panel.regressors, options.intercept,
                                               panel.targets, panel.rows, arrays);
  {
    const py::gil_scoped_release released;
    fit_groups(panel, grouping, options, outputs, row_outputs, interruptible(threads));
  }
  return arrays;
}

}  // namespace

void bind_ols(py::module_& module) { module.def("ols", &ols); }

}  // namespace lw
