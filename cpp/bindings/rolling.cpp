#include "rolling/rolling.hpp"

#include "bindings/convert.hpp"

namespace lw {
namespace {

py::dict rolling(py::handle problem, py::handle field_names, py::handle threads) {
  const FieldSet fields = read_fields(field_names);
  RollingJob job;
  job.panel = read_panel(problem.attr("panel"_name));
  job.timeline = read_timeline(problem.attr("timeline"_name));
  job.model = Model(read_options(problem.attr("options"_name)), job.panel.regressors,
                    job.timeline.halflife, job.timeline.window, fields, bool(job.panel.weights));
  const Index rows = job.timeline.keeps_all ? job.panel.rows : Index(job.timeline.kept.size());
  py::dict arrays;
  job.outputs = allocate_outputs(fields, job.panel.regressors, job.model.intercept, rows,
                                 job.panel.targets, arrays);
  allocate_status(rows, job.panel.targets, job.outputs, arrays);
  const double numbers =
      double(job.panel.rows) * job.panel.targets * job.panel.regressors * job.panel.regressors;
  const int count = read_threads(threads, job.needs_refits() || numbers == 0 ? kInfinity : numbers);
  {
    const WithoutGil released;
    (job.needs_refits() ? refit : roll)(job, released.threads(count));
  }
  return arrays;
}

}  // namespace

void bind_rolling(py::module_& module) { module.def("rolling", &rolling); }

}  // namespace lw
