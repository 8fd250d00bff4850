#include "rolling/rolling.hpp"

#include "bindings/records.hpp"

namespace lw {
namespace {

py::dict rolling(py::handle problem, py::handle field_names, bool refits, int threads) {
  RollingJob job;
  job.panel = read_panel(problem.attr("panel"_name));
  job.timeline = read_timeline(problem.attr("timeline"_name));
  const FieldSet fields = read_fields(field_names);
  job.model = {read_options(problem.attr("options"_name)),
               job.panel.regressors,
               job.timeline.halflife,
               (fields & fields_with(kNeedsSse)) != 0,
               has_statistics(fields),
               bool(job.panel.weights),
               job.timeline.window};
  const Index rows = job.timeline.keeps_all ? job.panel.rows : Index(job.timeline.kept.size());
  py::dict arrays;
  job.outputs = allocate_outputs(fields, job.panel.regressors, job.model.intercept, rows,
                                 job.panel.targets, arrays);
  allocate_status(rows, job.panel.targets, job.outputs, arrays);
  {
    const WithoutGil released;
    (refits ? refit : roll)(job, released.threads(threads));
  }
  return arrays;
}

}  // namespace

void bind_rolling(py::module_& module) { module.def("rolling", &rolling); }

}  // namespace lw
