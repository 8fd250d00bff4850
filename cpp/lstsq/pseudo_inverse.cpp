// With a = Q·R, the pseudo-inverse is that of R, times Q'. So its transpose comes from applying the
// reflections to that of R's. Forming Q as a·R⁻¹ instead would square the condition number.
#include "base/paths.hpp"
#include "linalg/products.hpp"
#include "lstsq/lstsq.hpp"

namespace lw {

Index LeastSquares::solve(const System& system, const InverseView& inverse, Threads threads) {
  assert(system.rows >= system.columns && system.sides == 0 && !system.root_weights);
  start(system, threads);
  factor(true);
  const Index size = columns_;
  const TriangleView r = qr_.triangle().view(size);
  x_.assign(size * size, 0.0);
  invert_triangular(r, x_.data());
  Index rank = size;
  if (has_clear_rank(r, inner_product(x_, x_))) {
    note_path<"pseudo-inverse without an SVD">();
  } else {
    const auto load_identity = [&] {
      x_.assign(size * size, 0.0);
      for (Index i = 0; i < size; ++i) x_[i * size + i] = 1;
    };
    std::vector<double> residuals(size);
    rank = solve_square(r, size, load_identity, residuals.data());
  }

  // In a real form, the even rows have all that the others do.
  const Index sides = system.columns;
  std::vector<double> z(size * sides);
  for (Index side = 0; side < sides; ++side) {
    for (Index i = 0; i < size; ++i) z[i * sides + side] = x_[side * parts_ * size + i];
  }
  const int exponent = exponents_.empty() ? 0 : -exponents_[0];
  qr_.multiply_by_q(sides, z.data(), [&](Index side, Index first, Index count, const double* from) {
    if (exponent == 0) {
      inverse.write(side, first, count, parts_, [=](Index i) { return from[i]; });
    } else {
      inverse.write(side, first, count, parts_,
                    [=](Index i) { return std::ldexp(from[i], exponent); });
    }
  });
  return rank / parts_;
}

}  // namespace lw
