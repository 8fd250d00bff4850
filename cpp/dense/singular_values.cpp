// Golub and Kahan's algorithm: Householder reduction to a bidiagonal, then implicit QR sweeps.
#include "dense/singular_values.hpp"

#include <functional>
#include <tuple>

#include "dense/svd.hpp"
#include "support/parallel.hpp"

namespace lw {
namespace {

constexpr double kNegligibleSquares = 1e-290;

struct Givens {
  double c = 1, s = 0, norm;

  Givens(double a, double b) : norm(a) {
    const double squares = fma(a, a, b * b);
    if (squares < kNegligibleSquares) return;
    norm = std::sqrt(squares);
    const double reciprocal = 1 / norm;
    c = a * reciprocal;
    s = b * reciprocal;
  }
};

// The singular values of [[f, g], [0, h]], the larger first.
std::pair<double, double> two_by_two(double f, double g, double h) {
  const double larger =
      (std::sqrt(fma(f + h, f + h, g * g)) + std::sqrt(fma(f - h, f - h, g * g))) / 2;
  return {larger, larger > 0 ? abs(f * h) / larger : 0};
}

void shifted_sweep(double* d, double* e, Index last) {
  const double shift = two_by_two(d[last - 1], e[last - 1], d[last]).second;
  double f = (abs(d[0]) - shift) * (std::copysign(1.0, d[0]) + shift / d[0]), g = e[0];
  for (Index i = 0; i < last; ++i) {
    const Givens right(f, g);
    if (i > 0) e[i - 1] = right.norm;
    const double upper = fnma(right.s, d[i], right.c * e[i]), lower = right.c * d[i + 1];
    const Givens left(fma(right.c, d[i], right.s * e[i]), right.s * d[i + 1]);
    d[i] = left.norm;
    f = fma(left.c, upper, left.s * lower);
    d[i + 1] = fnma(left.s, upper, left.c * lower);
    if (i + 1 < last) {
      g = left.s * e[i + 1];
      e[i + 1] *= left.c;
    }
  }
  e[last - 1] = f;
}

// Demmel and Kahan's sweep, which needs no division by d and moves a zero to the bottom.
void unshifted_sweep(double* d, double* e, Index last) {
  double c = 1, left_c = 1, left_s = 0;
  for (Index i = 0; i < last; ++i) {
    const Givens right(d[i] * c, e[i]);
    if (i > 0) e[i - 1] = left_s * right.norm;
    const Givens left(left_c * right.norm, d[i + 1] * right.s);
    d[i] = left.norm;
    c = right.c;
    left_c = left.c;
    left_s = left.s;
  }
  e[last - 1] = d[last] * c * left_s;
  d[last] *= c * left_c;
}

// Leaves the singular values, signed and unsorted, in d. Returns whether it converged.
bool diagonalise(double* d, double* e, Index size) {
  double norm = 0;
  for (Index i = 0; i < size; ++i) norm = std::max({norm, abs(d[i]), abs(e[i])});
  const double floor = 1e-70 * norm;
  const auto splits = [&](Index i) {
    return abs(e[i]) <= fma(kEpsilon / 2, abs(d[i]) + abs(d[i + 1]), floor);
  };
  Index sweeps_left = 50 * size;
  for (Index last = size - 1; last > 0;) {
    Index first = last;
    double least = abs(d[last]), most = least;
    for (; first > 0 && !splits(first - 1); --first) {
      least = std::min(least, abs(d[first - 1]));
      most = std::max({most, abs(d[first - 1]), abs(e[first - 1])});
    }
    if (first > 0) e[first - 1] = 0;
    if (last - first < 2) {
      if (first < last) std::tie(d[first], d[last]) = two_by_two(d[first], e[first], d[last]);
      last = first - 1;
    } else if (sweeps_left-- == 0) {
      return false;
    } else {
      (least > 1e-14 * most ? shifted_sweep : unshifted_sweep)(d + first, e + first, last - first);
    }
  }
  return true;
}

// Turns x, of squared norm `squares`, into the v of the reflection I + scale·v·v' that maps x to
// a multiple of its first entry. Returns that multiple.
double make_reflection(double& first, double squares, double& scale) {
  scale = 0;
  if (squares < kNegligibleSquares) return first;
  const double reflected = -std::copysign(std::sqrt(squares), first);
  first -= reflected;
  scale = 1 / (reflected * first);
  return reflected;
}

}  // namespace

// Each step reflects from the left, then from the right, in two passes over the rows below.
void SingularValues::bidiagonalise(Index size, Index packs, double* diagonal, double* above) {
  Lanes* const rows = work_.data();
  Lanes* const sums = rows + size * packs;
  const auto entry = [&](Index i, Index j) -> double& { return doubles(rows + i * packs)[j]; };
  for (Index k = 0; k < size; ++k) {
    if (k % 64 == 63) check_interrupt();
    const Index first = (k + 1) / kLanes;
    double squares = 0, left_scale, right_scale;
    for (Index i = k; i < size; ++i) squares = fma(entry(i, k), entry(i, k), squares);
    double head = entry(k, k);
    diagonal[k] = make_reflection(head, squares, left_scale);
    above[k] = 0;
    if (k + 1 == size) break;

    Lanes* const row = rows + k * packs;
    for (Index p = first; p < packs; ++p) sums[p] = row[p] * head;
    for (Index i = k + 1; i < size; ++i) {
      const Lanes v = entry(i, k);
      for (Index p = first; p < packs; ++p) sums[p] = fma(v, rows[i * packs + p], sums[p]);
    }
    // Finished columns in the first pack must take no part in the reflection from the right.
    const Lanes column =
        Lanes::build([](int lane) { return double(lane); }) + double(first * kLanes);
    Lanes row_squares = 0.0;
    for (Index p = first; p < packs; ++p) {
      sums[p] *= left_scale;
      row[p] = fma(head, sums[p], row[p]);
      if (p == first) row[p] = only(column > double(k), row[p]);
      row_squares = fma(row[p], row[p], row_squares);
    }
    head = entry(k, k + 1);
    above[k] = make_reflection(head, sum(row_squares), right_scale);
    row[first] = select(column == double(k + 1), Lanes(head), row[first]);

    for (Index i = k + 1; i < size; ++i) {
      Lanes* const below = rows + i * packs;
      const Lanes v = entry(i, k);
      Lanes dot = 0.0;
      for (Index p = first; p < packs; ++p) {
        below[p] = fma(v, sums[p], below[p]);
        dot = fma(below[p], row[p], dot);
      }
      const Lanes step = right_scale * sum(dot);
      for (Index p = first; p < packs; ++p) below[p] = fma(step, row[p], below[p]);
    }
  }
}

void SingularValues::compute(const double* matrix, Index size, Index stride, double* values) {
  const Index packs = packs_for(size);
  Lanes* const rows = work_.reserve((size + 2) * packs);
  for (Index i = 0; i < size; ++i) {
    const double* row = matrix + i * stride;
    for (Index p = 0; p < packs; ++p) {
      rows[i * packs + p] = Lanes::build([&](int lane) {
        const Index j = p * kLanes + lane;
        return j < size ? row[j] : 0.0;
      });
    }
  }
  double* const above = doubles(rows + (size + 1) * packs);
  bidiagonalise(size, packs, values, above);
  if (!diagonalise(values, above, size)) {
    std::copy_n(Svd(matrix, size, stride).values().begin(), size, values);
  }
  for (Index i = 0; i < size; ++i) values[i] = abs(values[i]);
  std::sort(values, values + size, std::greater());
}

}  // namespace lw
