// Solves with a triangular matrix of run-time size. The rolling kernel's factors have a form of
// their own, without square roots: see unit_triangle.hpp.
#pragma once

#include "base/parallel.hpp"
#include "simd/lanes.hpp"

namespace lw {

// A square, row-major matrix of which only one half is read.
struct TriangleView {
  const double* entries;
  Index size, stride;
  bool is_lower = false;

  double operator()(Index i, Index j) const { return entries[i * stride + j]; }
};

// Overwrites the `sides` columns of the row-major `x` with their solutions. A zero on the diagonal
// makes those infinite or NaN.
void solve_triangular(const TriangleView& r, Index sides, double* x);
// The same with the transpose of an upper triangle, for one side.
void solve_transposed(const TriangleView& r, double* x);

// Writes the inverse of an upper triangle to the row-major `inverse`, which must hold zeros.
void invert_triangular(const TriangleView& r, double* inverse);

// The sum of the squares of the inverse's entries. It takes memory for only a few of its columns.
double squares_of_inverse(const TriangleView& r);

// solve_triangular's way with a small upper triangle, whose entries are r(i, j). V may be Lanes,
// with a system in each lane. The rows of `x` lie `x_step` apart.
template <class V, class Entry>
void back_substitute(Entry r, Index size, Index sides, V* x, Index x_step) {
  for (Index i = size - 1; i >= 0; --i) {
    V* const row = x + i * x_step;
    for (Index j = size - 1; j > i; --j) {
      const V entry = r(i, j);
      const V* const known = x + j * x_step;
      for (Index side = 0; side < sides; ++side) row[side] = fnma(entry, known[side], row[side]);
    }
    const V diagonal = r(i, i);
    for (Index side = 0; side < sides; ++side) row[side] = row[side] / diagonal;
  }
}

// Writes the inverse of such a triangle to the row-major `inverse`, which must hold zeros.
template <class V, class Entry>
void invert_upper(Entry r, Index size, V* inverse) {
  constexpr Index kRowsPerCheck = 32;
  for (Index i = size - 1; i >= 0; --i) {
    if (i % kRowsPerCheck == kRowsPerCheck - 1) check_interrupt();
    V* const row = inverse + i * size;
    row[i] = 1.0;
    for (Index j = i + 1; j < size; ++j) {
      const V entry = r(i, j);
      const V* const known = inverse + j * size;
      for (Index k = j; k < size; ++k) row[k] = fnma(entry, known[k], row[k]);
    }
    const V diagonal = r(i, i);
    for (Index k = i; k < size; ++k) row[k] = row[k] / diagonal;
  }
}

}  // namespace lw
