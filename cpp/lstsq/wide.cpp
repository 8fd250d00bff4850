// With more columns than rows, a' = Q·R gives x = Q·z for the least z that best solves R'·z = b.
#include "lstsq/lstsq.hpp"

namespace lw {

// Part of a row of the real `a`, weighted and scaled. In a real form, only the even ones are asked
// for.
void LeastSquares::fill_row(Index row, Index first, Index count, double* to) const {
  const Strided transposed = system_.transposed().a;
  const auto column = [start = first / parts_](Index j) { return start + j; };
  for (Index part = 0; part < parts_; ++part)
    transposed.copy_column(column, count / parts_, row / parts_, part, to + part, parts_);
  for (Index j = 1; parts_ == 2 && j < count; j += 2) to[j] = -to[j];
  for (Index j = 0; !exponents_.empty() && j < count; ++j)
    to[j] = std::ldexp(to[j], -exponents_[0]);
  if (!system_.root_weights) return;
  const double root = system_.root_weights(row / parts_);
  for (Index j = 0; j < count; ++j) to[j] = root > 0 ? root * to[j] : 0;
}

Index LeastSquares::solve_wide(double* residuals) {
  const Index sides = system_.sides;
  std::fill_n(residuals, sides, 0.0);
  if (rows_ == 0) return 0;
  choose_scales();
  qr_.factor(shape_with(0, true), threads_, [this](auto... part) { fill_row(part...); });
  std::vector<double> lower(rows_ * rows_);
  for (Index i = 0; i < rows_; ++i) {
    for (Index j = 0; j <= i; ++j) lower[i * rows_ + j] = qr_.triangle()(j, i);
  }

  std::vector<double> b(sides * rows_);  // column-major
  for (Index side = 0; side < sides; ++side) {
    double* const column = &b[side * rows_];
    fill(columns_ + side, 0, rows_, column);
    if (!std::all_of(column, column + rows_, is_finite<double>)) residuals[side] = kNaN;
  }
  const auto load = [&] {
    for (Index i = 0; i < rows_; ++i) {
      for (Index side = 0; side < sides; ++side) x_[i * sides + side] = b[side * rows_ + i];
    }
  };
  const TriangleView r{.entries = lower.data(), .size = rows_, .stride = rows_, .is_lower = true};
  const Index rank = solve_square(r, sides, load, residuals);
  std::copy_n(x_.data(), b.size(), b.data());  // z
  qr_.multiply_by_q(sides, b.data(), [&](Index side, Index first, Index count, const double* from) {
    for (Index i = 0; i < count; ++i) x_[(first + i) * sides + side] = from[i];
  });
  return rank;
}

}  // namespace lw
