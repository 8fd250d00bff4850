// The passes of a fit whose rows come in chunks. Their sums travel as arrays of
// (chunk, target, number).
#include "bindings/convert.hpp"
#include "ols/chunks/chunks.hpp"

namespace lw {
namespace {

using ols::ChunkSums;
using SumsArray = Contiguous<double>;

struct ChunkCall {
  ChunkCall(py::handle given_options, int regressors)
      : options(read_options(given_options)), empty(options, regressors + 1), size(empty.size()) {
    options.is_single_fit = true;
  }

  const double* checked(const SumsArray& sums, Index targets) const {
    if (sums.ndim() != 3 || sums.shape(0) == 0 || sums.shape(1) != targets || sums.shape(2) != size)
      throw py::value_error("the sums of these chunks are of another fit");
    return sums.data();
  }
  // Counting by chunk, and then by target.
  ChunkSums read(const double* sums, Index place) const {
    ChunkSums found = empty;
    found.read(sums + place * size);
    return found;
  }
  // Without the GIL, and on this thread, since Dask runs the tasks side by side.
  void for_each_target(Index targets, const std::function<void(Index)>& visit) const {
    const WithoutGil released;
    parallel_for(targets, released.threads(1), [&]() -> Worker { return visit; });
  }
  SumsArray sums_of(Index targets, const std::function<ChunkSums(Index)>& find) const {
    SumsArray sums({Index{1}, targets, size});
    double* const to = sums.mutable_data();
    for_each_target(targets, [&](Index target) { find(target).write(to + target * size); });
    return sums;
  }

  Options options;
  ChunkSums empty;
  Index size;
};

Index size_of_sums(py::handle options, int regressors) {
  return ChunkCall(options, regressors).size;
}

SumsArray factor_chunk(py::handle options, py::handle given_panel) {
  const Panel panel = read_panel(given_panel);
  const ChunkCall call(options, panel.regressors);
  return call.sums_of(panel.targets, [&](Index target) {
    return ols::factor_chunk({panel, call.options, target});
  });
}

SumsArray measure_chunk(py::handle options, py::handle given_panel, const SumsArray& factored,
                        py::handle field_names) {
  const Panel panel = read_panel(given_panel);
  const ChunkCall call(options, panel.regressors);
  const double* const sums = call.checked(factored, panel.targets);
  const FieldSet fields = read_fields(field_names);
  return call.sums_of(panel.targets, [&](Index target) {
    return ols::measure_chunk({panel, call.options, target}, call.read(sums, target), fields);
  });
}

SumsArray merge_chunks(py::handle options, int regressors, const SumsArray& of_chunks) {
  const ChunkCall call(options, regressors);
  const Index chunks = of_chunks.shape(0), targets = of_chunks.shape(1);
  const double* const sums = call.checked(of_chunks, targets);
  return call.sums_of(targets, [&](Index target) {
    ChunkSums merged = call.read(sums, target);
    for (Index chunk = 1; chunk < chunks; ++chunk)
      merged.merge(call.read(sums, chunk * targets + target));
    return merged;
  });
}

py::dict report_chunks(py::handle options, int regressors, const SumsArray& measured,
                       py::handle field_names) {
  const ChunkCall call(options, regressors);
  const Index targets = measured.shape(1);
  const double* const sums = call.checked(measured, targets);
  py::dict arrays;
  Outputs outputs = allocate_outputs(read_fields(field_names), regressors, call.options.intercept,
                                     1, targets, arrays);
  allocate_status(1, targets, outputs, arrays);
  ols::NullTable nulls;
  call.for_each_target(targets, [&](Index target) {
    ols::report_chunks(call.options, call.read(sums, target), {outputs, target, &nulls});
  });
  arrays["null_table"_name] = SumsArray(std::ssize(nulls.entries()), nulls.entries().data());
  return arrays;
}

py::dict report_rows_of_chunk(py::handle options, py::handle given_panel, const SumsArray& measured,
                              py::handle field_names) {
  const Panel panel = read_panel(given_panel);
  const ChunkCall call(options, panel.regressors);
  const double* const sums = call.checked(measured, panel.targets);
  py::dict arrays;
  const Outputs outputs =
      allocate_outputs(read_fields(field_names), panel.regressors, call.options.intercept,
                       panel.rows, panel.targets, arrays, Order::kByColumn);
  call.for_each_target(panel.targets, [&](Index target) {
    ols::report_rows_of_chunk({panel, call.options, target}, call.read(sums, target),
                              ols::RowPlanes::of(outputs, target * panel.rows));
  });
  return arrays;
}

}  // namespace

void bind_ols_chunks(py::module_& module) {
  module.def("size_of_sums", &size_of_sums);
  module.def("factor_chunk", &factor_chunk);
  module.def("measure_chunk", &measure_chunk);
  module.def("merge_chunks", &merge_chunks);
  module.def("report_chunks", &report_chunks);
  module.def("report_rows_of_chunk", &report_rows_of_chunk);
}

}  // namespace lw
