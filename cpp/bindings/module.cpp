#include <bit>

#include "base/paths.hpp"
#include "bindings/convert.hpp"
#include "simd/cpu.hpp"

namespace lw {
namespace {

// Those that this CPU runs, the fastest last.
py::list instruction_sets() {
  py::list names;
  names.append("baseline");
  const Cpu cpu = describe_cpu();
  if (cpu.runs_avx2) names.append("avx2");
  if (cpu.runs_avx512) names.insert(cpu.gains_from_avx512 ? 2 : 1, "avx512");
  return names;
}

// For a test that Python's list agrees: the name, how many numbers a fit has, and three traits.
py::list describe_fields(Index regressors, bool intercept) {
  py::list fields;
  for (int field = 0; field < kFieldCount; ++field) {
    const auto has = [&](Trait trait) { return (kFields[field].traits & trait) != 0; };
    fields.append(py::make_tuple(kFields[field].name,
                                 plane_count(Field(field), regressors, intercept), has(kCount),
                                 has(kPerRow), has(kByCov)));
  }
  return fields;
}

// For the tests: whether each path has run since the last call.
py::dict take_paths() {
  py::dict paths;
  for (Path* const path : Path::all()) paths[path->name] = path->has_run.exchange(false);
  return paths;
}

}  // namespace
}  // namespace lw

// Built once for each instruction set, under the name that CMake gives.
PYBIND11_MODULE(LEASTWISE_MODULE, module) {
  lw::ndarray_type = pybind11::object(pybind11::module_::import("numpy").attr("ndarray")).release();
  module.def("instruction_sets", &lw::instruction_sets);
  module.def("describe_fields", &lw::describe_fields);
  module.def("take_paths", &lw::take_paths);
  module.def("check_feasible", &lw::check_feasible);
  lw::bind_arrow_lists(module);
  lw::bind_groups(module);
  lw::bind_rolling(module);
  lw::bind_stream(module);
  lw::bind_ols(module);
  lw::bind_ols_chunks(module);
  lw::bind_lstsq(module);
}
