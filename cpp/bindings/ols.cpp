#include "bindings/convert.hpp"
#include "ols/call.hpp"

namespace lw {
namespace {

py::dict fit_ols(py::handle problem, py::handle field_names, py::handle threads) {
  const FieldSet fields = read_fields(field_names);
  const Panel panel = read_panel(problem.attr("panel"_name));
  Options options = read_options(problem.attr("options"_name));
  options.is_single_fit = true;
  const Grouping grouping = read_grouping(problem.attr("timeline"_name).attr("grouping"_name));
  const Clusters clusters = read_keys(problem.attr("clusters"_name));
  const Keys absorbed = read_keys(problem.attr("absorbed"_name));
  const int regressors = options.degree.value_or(panel.regressors);
  constexpr FieldSet kOfRows = fields_with(kPerRow);
  py::dict arrays;
  Outputs outputs = allocate_outputs(fields & ~kOfRows, regressors, options.intercept,
                                     grouping.groups(), panel.targets, arrays);
  allocate_status(grouping.groups(), panel.targets, outputs, arrays);
  const Outputs row_outputs = allocate_outputs(fields & kOfRows, regressors, options.intercept,
                                               panel.rows, panel.targets, arrays, Order::kByColumn);
  ols::NullTable nulls;
  const ols::Call call{panel, grouping, clusters, absorbed, options, outputs, row_outputs, nulls};
  const int thread_count = read_threads(threads, nanoseconds_to_fit(call));
  {
    const WithoutGil released;
    fit_groups(call, released.threads(thread_count));
  }
  arrays["null_table"_name] = Contiguous<double>(nulls.entries().size(), nulls.entries().data());
  return arrays;
}

// With a root among the planes it also finds standard errors.
Contiguous<double> predict_rows(const py::dict& fit, const py::array& x,
                                const std::optional<Contiguous<Index>>& groups,
                                py::handle threads) {
  std::vector<Contiguous<double>> owners;
  const auto plane = [&](const char* name) {
    return fit.contains(name) ? owners.emplace_back(fit[name]).data() : nullptr;
  };
  const Contiguous<double> solutions(fit["solution"]);
  const Contiguous<Index> null_starts(fit["null_start"]);
  const ols::Solutions fits{.planes = solutions.data(),
                            .shifts = plane("shift"),
                            .null_starts = null_starts.data(),
                            .null_table = plane("null_table"),
                            .origins = plane("origin"),
                            .roots = plane("root"),
                            .meats = plane("meat"),
                            .floors = plane("variance_floor"),
                            .unmeasured = plane("unmeasured"),
                            .groups = solutions.shape(1),
                            .targets = solutions.shape(2),
                            .columns = int(solutions.shape(0) / 2)};
  Regressors rows{view(x, 3)};
  Strided ones;
  if (!fits.shifts && x.shape(2) == fits.columns) {  // the first column is the intercept's
    ones = rows.whole;
    rows.whole.data = ones.address(0, 0, 1);
  }
  const Index count = x.shape(0), *const group_of_row = groups ? groups->data() : nullptr;
  Contiguous<double> values({Index(fits.roots ? 2 : 1), count, fits.targets});
  double* const to = values.mutable_data();
  const int thread_count = read_threads(threads, nanoseconds_to_predict(fits, count));
  {
    const WithoutGil released;
    predict(fits, rows, ones, count, group_of_row, to, released.threads(thread_count));
  }
  return values;
}

}  // namespace

void bind_ols(py::module_& module) {
  module.def("ols", &fit_ols);
  module.def("predict", &predict_rows);
}

}  // namespace lw
