// Triangle's blocks by Eigen's Householder QR, which `method="qr"` and `"svd"` ask for.
#include "linalg/triangle.hpp"
#include "linalg/eigen/eigen.hpp"

namespace lw {

// With R on top, each reflection lands in a row of R, so a zero column still leaves a zero row.
template <>
void Triangle::reduce_by_eigen(double* entries, Index rows, Index stride) {
  const Index sides = columns_ - pivots_;
  Eigen::Map<Eigen::MatrixXd, 0, Eigen::OuterStride<>> stacked(entries, pivots_ + rows, columns_,
                                                               Eigen::OuterStride<>(stride));
  Eigen::Map<RowMajor> r(r_.data(), pivots_ + 1, columns_);
  stacked.topRows(pivots_) = r.topRows(pivots_);
  if (pivots_ > 0) {
    const Eigen::HouseholderQR<Eigen::MatrixXd> qr(stacked.leftCols(pivots_));
    r.topLeftCorner(pivots_, pivots_) =
        qr.matrixQR().topRows(pivots_).triangularView<Eigen::Upper>();
    if (sides > 0) {
      Eigen::MatrixXd turned = stacked.rightCols(sides);
      turned.applyOnTheLeft(qr.householderQ().transpose());
      stacked.rightCols(sides) = turned;
    }
  }
  r.topRightCorner(pivots_, sides) = stacked.topRightCorner(pivots_, sides);
  r.bottomRightCorner(1, sides) += stacked.bottomRightCorner(rows, sides).colwise().squaredNorm();
}

}  // namespace lw
