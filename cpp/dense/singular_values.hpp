#pragma once

#include "support/buffer.hpp"

namespace lw {

// The singular values alone of a small, square, row-major matrix. Most fits need no more, and on
// small matrices Eigen's Jacobi sweeps would cost more than the rest of the fit.
class SingularValues {
 public:
  // The largest entry must be within 1e±60, or zero. Writes `size` values, descending.
  void compute(const double* matrix, Index size, Index stride, double* values);

 private:
  void bidiagonalise(Index size, Index packs, double* diagonal, double* above);

  Buffer work_;
};

}  // namespace lw
