#include "rolling/tile_kernel.hpp"

namespace lw {

std::unique_ptr<Kernel> make_general_kernel(const Model& model) {
  return make_kernel<Lanes>(model);
}

}  // namespace lw
