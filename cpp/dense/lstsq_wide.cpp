// With more columns than rows, a' = Q·R gives x = Q·z for the least z that best solves R'·z = b.
#include <Eigen/QR>

#include "dense/eigen.hpp"
#include "dense/lstsq.hpp"
#include "dense/svd.hpp"

namespace lw {

Index LeastSquares::solve_wide(double* residuals) {
  const Index sides = system_.sides;
  std::fill_n(residuals, sides, 0.0);
  if (rows_ == 0) return 0;
  choose_scales();
  Eigen::MatrixXd a(rows_, columns_), b(rows_, sides);
  for (Index j = 0; j < columns_; ++j) fill(j, 0, rows_, a.col(j).data());
  for (Index side = 0; side < sides; ++side) {
    fill(columns_ + side, 0, rows_, b.col(side).data());
    residuals[side] = 0 * b.col(side).sum();
  }
  const Eigen::HouseholderQR<Eigen::MatrixXd> qr(a.transpose());
  // Column-major R is row-major R'.
  const Eigen::MatrixXd r = qr.matrixQR().topRows(rows_).triangularView<Eigen::Upper>();
  const Index rank = find_rank(r.data(), rows_, rows_);

  Eigen::MatrixXd x = Eigen::MatrixXd::Zero(columns_, sides);
  if (needs_svd(rank, rows_)) {
    Eigen::Map<RowMajor> z(x_.data(), rows_, sides);
    z = b;
    solve_by_svd(r.data(), rows_, rows_, rank, residuals);
    x.topRows(rows_) = z;
  } else if (sides > 0) {
    r.transpose().triangularView<Eigen::Lower>().solveInPlace(b);
    x.topRows(rows_) = b;
  }
  if (sides > 0) x.applyOnTheLeft(qr.householderQ());
  Eigen::Map<RowMajor>(x_.data(), columns_, sides) = x;
  return rank;
}

}  // namespace lw
