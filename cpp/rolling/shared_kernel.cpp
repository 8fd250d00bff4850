#include "rolling/tile_kernel.hpp"

namespace lw {

std::unique_ptr<Kernel> make_shared_kernel(const Model& model) {
  return make_kernel<double>(model);
}

}  // namespace lw
