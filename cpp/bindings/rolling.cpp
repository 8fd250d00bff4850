#include "rolling/rolling.hpp"

#include "bindings/arrays.hpp"

namespace lw {
namespace {

py::dict rolling(const py::array& y, const py::array& x, const OptionalArray& weights,
                 const OptionalIndices& order, const Contiguous<Index>& edges, Index window,
                 const OptionalIndices& clock, const OptionalIndices& decay_clock,
                 const OptionalIndices& kept, const OptionalIndices& slots, bool intercept,
                 double min_rows, double halflife, const std::vector<std::string_view>& fields,
                 bool refits, bool by_svd, int covariance, Index hac_lags,
                 const std::optional<Contiguous<double>>& window_weights, int threads) {
  RollingJob job;
  job.panel = view_panel(y, x, weights);
  job.timeline = {.grouping = view_grouping(order, edges),
                  .window = window,
                  .clock = data_or_null(clock),
                  .decay_clock = data_or_null(decay_clock),
                  .keeps_all = !kept,
                  .kept = {data_or_null(kept), std::size_t(kept ? kept->size() : 0)},
                  .slots = data_or_null(slots)};
  const Index rows = kept ? kept->size() : job.panel.rows;
  py::dict arrays;
  job.outputs =
      allocate_outputs(fields, job.panel.regressors, intercept, rows, job.panel.targets, arrays);
  allocate_status(rows, job.panel.targets, job.outputs, arrays);
  job.model = {
      job.panel.regressors,          intercept, min_rows, halflife, job.outputs.wants_sse(),
      job.outputs.wants_statistics()};
  const FitOptions options{intercept, CovarianceKind(covariance), hac_lags, by_svd};
  const double* const by_position = data_or_null(window_weights);
  {
    const py::gil_scoped_release released;
    if (refits) {
      refit(job, options, by_position, interruptible(threads));
    } else {
      roll(job, interruptible(threads));
    }
  }
  return arrays;
}

}  // namespace

void bind_rolling(py::module_& module) {
  using namespace py::literals;
  module.def("rolling", &rolling, "y"_a, "x"_a, "weights"_a, "order"_a, "edges"_a, "window"_a,
             "clock"_a, "decay_clock"_a, "kept"_a, "slots"_a, "intercept"_a, "min_rows"_a,
             "halflife"_a, "fields"_a, "refits"_a, "by_svd"_a, "covariance"_a, "hac_lags"_a,
             "window_weights"_a, "threads"_a);
}

}  // namespace lw
