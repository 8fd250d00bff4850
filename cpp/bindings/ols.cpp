#include "bindings/records.hpp"
#include "dense/regression.hpp"

namespace lw {
namespace {

py::dict ols(py::handle problem, bool with_coef_cov, int threads) {
  const Panel panel = read_panel(problem.attr("panel"_name));
  const Options options = read_options(problem.attr("options"_name));
  const Grouping grouping = read_grouping(problem.attr("timeline"_name).attr("grouping"_name));
  const int regressors = options.degree.value_or(panel.regressors);
  constexpr FieldSet kAll = fields_with(kOfOls), kOfRows = fields_with(kPerRow);
  const FieldSet left_out =
      (with_coef_cov ? 0 : only_field(kCoefCov)) | (options.degree ? 0 : only_field(kShift));
  py::dict arrays;
  Outputs outputs = allocate_outputs(kAll & ~kOfRows & ~left_out, regressors, options.intercept,
                                     grouping.groups(), panel.targets, arrays);
  allocate_status(grouping.groups(), panel.targets, outputs, arrays);
  const Outputs row_outputs =
      allocate_outputs(kOfRows, regressors, options.intercept, panel.targets, panel.rows, arrays);
  NullTable nulls;
  {
    const WithoutGil released;
    fit_groups(panel, grouping, options, outputs, row_outputs, nulls, released.threads(threads));
  }
  arrays["null_records"_name] = Contiguous<double>(nulls.records().size(), nulls.records().data());
  return arrays;
}

Contiguous<double> predict_rows(const Contiguous<double>& solutions,
                                const Contiguous<Index>& null_starts,
                                const Contiguous<double>& null_records,
                                const std::optional<Contiguous<double>>& shifts, const py::array& x,
                                const std::optional<Contiguous<Index>>& groups, int threads) {
  const Solutions fits{.planes = solutions.data(),
                       .shifts = shifts ? shifts->data() : nullptr,
                       .null_starts = null_starts.data(),
                       .null_records = null_records.data(),
                       .groups = solutions.shape(1),
                       .targets = solutions.shape(2),
                       .columns = int(solutions.shape(0) / 2)};
  const Strided rows = view(x, 3);
  const Index count = x.shape(0), *const group_of_row = groups ? groups->data() : nullptr;
  Contiguous<double> values({Index(1), count, fits.targets});
  double* const to = values.mutable_data();
  {
    const WithoutGil released;
    predict(fits, rows, count, group_of_row, to, released.threads(threads));
  }
  return values;
}

}  // namespace

void bind_ols(py::module_& module) {
  module.def("ols", &ols);
  module.def("predict", &predict_rows);
}

}  // namespace lw
