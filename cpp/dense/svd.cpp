#include "dense/svd.hpp"

#include <Eigen/SVD>
#include <stdexcept>

#include "dense/eigen.hpp"

namespace lw {

using Eigen::Map;
using Eigen::MatrixXd;

Svd::Svd(const double* matrix, Index size, Index stride) : size_(size) {
  constexpr int kOptions =
      int(Eigen::ComputeFullU) | int(Eigen::ComputeFullV) | int(Eigen::DisableQRDecomposition);
  const MatrixXd square = RowMajorView(matrix, size, size, Eigen::OuterStride<>(stride));
  const Eigen::BDCSVD<MatrixXd, kOptions> svd(square);
  if (svd.info() != Eigen::Success) throw std::domain_error("SVD did not converge");
  values_.assign(svd.singularValues().begin(), svd.singularValues().end());
  u_.assign(svd.matrixU().data(), svd.matrixU().data() + size * size);
  v_.assign(svd.matrixV().data(), svd.matrixV().data() + size * size);
}

void Svd::solve(Index rank, Index sides, double* x, double* residuals) const {
  const Map<const MatrixXd> u(u_.data(), size_, size_), v(v_.data(), size_, rank);
  const MatrixXd z = Map<RowMajor>(x, size_, sides);
  MatrixXd turned = u.transpose() * z;
  for (Index side = 0; side < sides; ++side) {
    for (Index i = 0; i < rank; ++i) turned(i, side) /= values_[i];
    residuals[side] += turned.col(side).tail(size_ - rank).squaredNorm();
  }
  const MatrixXd solution = v * turned.topRows(rank);
  Map<RowMajor>(x, size_, sides) = solution;
}

}  // namespace lw
