#include "linalg/eigen/products.hpp"

#include "base/parallel.hpp"
#include "linalg/eigen/eigen.hpp"

namespace lw {
namespace {

using Stride = Eigen::OuterStride<>;
using BlockView = Eigen::Map<const Eigen::MatrixXd, 0, Stride>;
using BlockSpan = Eigen::Map<Eigen::MatrixXd, 0, Stride>;

// A triangle goes by panels of this many columns. Few zeros are then multiplied, and Eigen's
// triangular products need not be compiled.
constexpr Index kPanel = 48;

}  // namespace

void multiply_by_eigen(const double* from, Index rows, Index columns, Index stride,
                       const double* matrix, Pattern pattern, Index to_columns, double* to,
                       Index to_stride) {
  for (Index k = 0; k < to_columns; k += kPanel) {
    check_interrupt();
    const Index width = std::min(kPanel, to_columns - k);
    const Index first = pattern == Pattern::kLower ? k : 0;
    const Index depth = (pattern == Pattern::kUpper ? k + width : columns) - first;
    const BlockView block(from + first * stride, rows, depth, Stride(stride));
    const BlockView transposed(matrix + first * to_columns + k, width, depth, Stride(to_columns));
    BlockSpan(to + k * to_stride, rows, width, Stride(to_stride)).noalias() =
        block * transposed.transpose();
  }
}

// The upper triangle of a row-major square is the lower one of Eigen's.
void add_products_by_eigen(const double* block, Index rows, Index columns, Index stride,
                           double* square) {
  for (Index k = 0; k < columns; k += kPanel) {
    check_interrupt();
    const Index width = std::min(kPanel, columns - k);
    const BlockView later(block + k * stride, rows, columns - k, Stride(stride));
    const BlockView panel(block + k * stride, rows, width, Stride(stride));
    BlockSpan(square + k * columns + k, columns - k, width, Stride(columns)).noalias() +=
        later.transpose() * panel;
  }
}

}  // namespace lw
