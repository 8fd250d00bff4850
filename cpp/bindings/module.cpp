#include <bit>

#include "bindings/records.hpp"

namespace lw {
namespace {

// Those that this CPU runs, the fastest last.
py::list instruction_sets() {
  py::list names;
  names.append("baseline");
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return names;
  names.append("avx2");
  // Before Ice Lake and Zen 4, which brought VBMI2, AVX-512 slows the clock and gains little.
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    names.insert(__builtin_cpu_supports("avx512vbmi2") ? 2 : 1, "avx512");
#endif
  return names;
}

py::list describe_fields() {
  using namespace py::literals;
  py::list fields;
  for (const auto& [name, extent, traits] : kFields) {
    const auto has = [traits = traits](Trait trait) { return (traits & trait) != 0; };
    fields.append(py::dict("name"_a = name, "dtype"_a = has(kCount) ? "int64" : "float64",
                           "of_rolling"_a = has(kOfRolling), "of_ols"_a = has(kOfOls),
                           "per_row"_a = has(kPerRow), "by_cov"_a = has(kByCov),
                           "is_hidden"_a = has(kHidden), "needs_df"_a = has(kNeedsDf),
                           "reads_rows"_a = has(kReadsRows), "is_square"_a = has(kSquare),
                           "per_regressor"_a = extent == Extent::kRegressors,
                           "per_pair"_a = extent == Extent::kCoefficientPairs));
  }
  return fields;
}

Index count_planes(py::handle name, Index regressors, bool intercept) {
  const FieldSet only = read_fields(py::make_tuple(name));
  return plane_count(Field(std::countr_zero(only)), regressors, intercept);
}

}  // namespace
}  // namespace lw

// Built once for each instruction set, under the name that CMake gives.
PYBIND11_MODULE(LEASTWISE_MODULE, module) {
  module.def("instruction_sets", &lw::instruction_sets);
  module.def("describe_fields", &lw::describe_fields);
  module.def("plane_count", &lw::count_planes);
  module.def("field_set", &lw::read_fields);
  module.def("check_options", [](pybind11::handle options) { lw::read_options(options); });
  lw::bind_rolling(module);
  lw::bind_stream(module);
  lw::bind_ols(module);
  lw::bind_lstsq(module);
}
