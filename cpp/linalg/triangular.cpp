#include "linalg/triangular.hpp"

#include <cassert>
#include <vector>

#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "linalg/eigen/triangular.hpp"
#include "linalg/unit_triangle.hpp"

namespace lw {
namespace {

// Below these sizes, Eigen takes over a fifth longer than our loops.
constexpr Index kLeastEigenForOneSide = 16, kLeastEigenForManySides = 48, kLeastEigenInverse = 96;
// Ctrl-C waits for so many right-hand sides.
constexpr Index kSidesAtOnce = 256;
// Enough for Eigen's blocked products, and few enough to multiply few zeros.
constexpr Index kInverseColumnsAtOnce = 32;

// A lower triangle, read from its last entry, is an upper one. Its inverse has the same entries.
double upper_entry(const TriangleView& r, Index i, Index j) {
  return r.is_lower ? r(r.size - 1 - i, r.size - 1 - j) : r(i, j);
}

void solve_small(const TriangleView& r, Index sides, double* x) {
  if (!r.is_lower) return back_substitute(r, r.size, sides, x, sides);
  const auto reversed = [&](Index i, Index j) { return upper_entry(r, i, j); };
  back_substitute(reversed, r.size, sides, x + (r.size - 1) * sides, -sides);
}

// Back-substitutes the columns of the identity, a few packs of them at a time.
double squares_of_small_inverse(const TriangleView& r) {
  constexpr int kPacks = 4;
  constexpr Index kColumns = Index(kPacks) * kLanes;
  const Lanes lane_numbers = Lanes::build([](int lane) { return double(lane); });
  std::vector<Lanes> inverse(r.size * kPacks);
  Lanes squares = 0.0;
  for (Index first = 0; first < r.size; first += kColumns) {
    const Index end = std::min(r.size, first + kColumns);
    for (Index i = end - 1; i >= 0; --i) {
      Lanes sums[kPacks];
      repeat<kPacks>([&](Index p) {
        sums[p] = only(lane_numbers == double(i - first - p * kLanes), Lanes(1.0));
      });
      for (Index j = end - 1; j > i; --j) {
        const Lanes entry = upper_entry(r, i, j);
        repeat<kPacks>([&](Index p) { sums[p] = fnma(entry, inverse[j * kPacks + p], sums[p]); });
      }
      const double reciprocal = 1 / upper_entry(r, i, i);
      repeat<kPacks>([&](Index p) {
        const Lanes entry = sums[p] * reciprocal;
        inverse[i * kPacks + p] = entry;
        squares = fma(entry, entry, squares);
      });
    }
  }
  return sum(squares);
}

// Some columns of the inverse need only the part of the triangle that lies on their side.
double squares_of_large_inverse(const TriangleView& r) {
  std::vector<double> columns;
  double squares = 0;
  for (Index first = 0; first < r.size; first += kInverseColumnsAtOnce) {
    check_interrupt();
    const Index count = std::min(kInverseColumnsAtOnce, r.size - first);
    const Index top = r.is_lower ? first : 0;
    const Index end = r.is_lower ? r.size : first + count;
    const TriangleView part{r.entries + top * r.stride + top, end - top, r.stride, r.is_lower};
    columns.assign(part.size * count, 0.0);
    for (Index k = 0; k < count; ++k) columns[(first - top + k) * count + k] = 1;
    solve_by_eigen(part, count, columns.data(), count);
    for (const double entry : columns) squares += entry * entry;
  }
  return squares;
}

}  // namespace

void solve_triangular(const TriangleView& r, Index sides, double* x) {
  if (r.size == 0) return;
  const Index least_for_eigen = sides == 1 ? kLeastEigenForOneSide : kLeastEigenForManySides;
  if (r.size < least_for_eigen) return solve_small(r, sides, x);
  note_path<"triangular solves by Eigen">();
  for (Index first = 0; first < sides; first += kSidesAtOnce) {
    if (first > 0) check_interrupt();
    solve_by_eigen(r, std::min(kSidesAtOnce, sides - first), x + first, sides);
  }
}

void invert_triangular(const TriangleView& r, double* inverse) {
  assert(!r.is_lower);
  if (r.size < kLeastEigenInverse) return invert_upper(r, r.size, inverse);
  for (Index first = 0; first < r.size; first += kInverseColumnsAtOnce) {
    check_interrupt();
    const Index end = std::min(r.size, first + kInverseColumnsAtOnce);
    for (Index k = first; k < end; ++k) inverse[k * r.size + k] = 1;
    solve_by_eigen({r.entries, end, r.stride}, end - first, inverse + first, r.size);
  }
}

double squares_of_inverse(const TriangleView& r) {
  return r.size < kLeastEigenInverse ? squares_of_small_inverse(r) : squares_of_large_inverse(r);
}

}  // namespace lw
