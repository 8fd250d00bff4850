#include "bindings/arrays.hpp"
#include "dense/regression.hpp"

namespace lw {
namespace {

py::dict ols(const py::array& y, const py::array& x, const OptionalArray& x_low,
             const OptionalArray& weights, const OptionalIndices& order,
             const Contiguous<Index>& edges, bool intercept, int covariance, Index hac_lags,
             bool min_norm, int threads) {
  static const std::vector<std::string_view> kRowFields = {"fitted", "resid", "leverage"};
  static const std::vector<std::string_view> kFitFields = [] {
    std::vector<std::string_view> fields(kFieldNames.begin(), kFieldNames.begin() + kFitted);
    fields.insert(fields.end(), kFieldNames.begin() + kSolution, kFieldNames.end());
    return fields;
  }();

  Panel panel = view_panel(y, x, weights);
  if (x_low) panel.x_low = view_panel(y, *x_low, {}).x;
  const Grouping grouping = view_grouping(order, edges);
  py::dict arrays;
  Outputs outputs = allocate_outputs(kFitFields, panel.regressors, intercept, grouping.groups(),
                                     panel.targets, arrays);
  allocate_status(grouping.groups(), panel.targets, outputs, arrays);
  const Outputs row_outputs =
      allocate_outputs(kRowFields, panel.regressors, intercept, panel.targets, panel.rows, arrays);
  const FitOptions options{intercept, CovarianceKind(covariance), hac_lags, false, min_norm};
  {
    const py::gil_scoped_release released;
    fit_groups(panel, grouping, options, outputs, row_outputs, interruptible(threads));
  }
  return arrays;
}

}  // namespace

void bind_ols(py::module_& module) { module.def("ols", &ols); }

}  // namespace lw
