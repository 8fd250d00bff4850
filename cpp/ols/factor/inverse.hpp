// The inverse of a design's triangle, for one fit or for a fit in each lane.
#pragma once

#include "linalg/triangular.hpp"
#include "ols/rows/block.hpp"

namespace lw::ols {

// Both matrices are square and row-major, over the kept columns. T·T' inverts X'WX for X measured
// from the origin, and G·G' for X itself. So X·T has orthonormal columns, once it is weighted.
template <class C>
struct Inverse {
  Index size = 0;
  std::vector<C> t, g;
  bool is_triangular = true;
  std::vector<C> norms;  // of the columns, from the origin
  // The most that each coefficient moves, if the weighted fitted values move by 1.
  std::vector<C> reach;
  C rounding = 0.0;  // bounds the relative error of solving with T

  // The entries of the triangle are r(i, j).
  void invert(auto r, Centred<C> centred, bool intercept) {
    find_norms(r, centred.size());
    t.assign(size * size, C(0.0));
    invert_upper(r, size, t.data());
    find_rounding();
    find_g(centred, intercept);
  }

  void find_norms(auto r, Index columns) {
    size = columns;
    norms.resize(size);
    for (Index j = 0; j < size; ++j) {
      C squares = 0.0;
      for (Index i = 0; i <= j; ++i) squares = fma(r(i, j), r(i, j), squares);
      norms[j] = sqrt(squares);
    }
  }

  void find_rounding() {
    constexpr double kOfOneSolve = 16 * kEpsilon;  // at a condition number of 1
    rounding = kOfOneSolve * condition_bound(t, norms.data());
  }

  void find_g(Centred<C> centred, bool intercept) {
    g = t;
    for (Index i = 1; intercept && i < size; ++i) {
      for (Index k = first_in_row(i); k < size; ++k)
        g[k] = fnma(centred.origin_of(i), t[i * size + k], g[k]);
    }
    reach.resize(size);
    for (Index i = 0; i < size; ++i) {
      C total = 0.0;
      for (Index k = first_in_row(i); k < size; ++k) total += abs(g[i * size + k]);
      reach[i] = total;
    }
  }

  // In Frobenius' norm, of unit columns, from one of the two matrices and the norms to go with it.
  C condition_bound(const std::vector<C>& matrix, const C* of_columns) const {
    C squares = 0.0;
    for (Index i = 0; i < size; ++i) {
      for (Index k = first_in_row(i); k < size; ++k) {
        const C entry = of_columns[i] * matrix[i * size + k];
        squares = fma(entry, entry, squares);
      }
    }
    return sqrt(squares * double(size));
  }

  // A bound on that of a kept column, where it is not measured from the origin.
  C norm_about_zero(Index k, Centred<C> kept) const {
    return fma(abs(kept.origin_of(k)), norms[0], norms[k]);
  }

  Index first_in_row(Index i) const { return is_triangular ? i : 0; }
  Pattern pattern() const { return is_triangular ? Pattern::kUpper : Pattern::kFull; }
};

}  // namespace lw::ols
