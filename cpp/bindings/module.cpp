#include "bindings/arrays.hpp"

namespace {

bool cpu_has_avx2() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

}  // namespace

// Built once for each instruction set, under the name that CMake gives.
PYBIND11_MODULE(LEASTWISE_MODULE, module) {
  module.def("cpu_has_avx2", &cpu_has_avx2);
  lw::bind_rolling(module);
  lw::bind_stream(module);
  lw::bind_ols(module);
  lw::bind_lstsq(module);
}
