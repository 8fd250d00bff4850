// Covariances of coefficients, for one fit or for a fit in each lane. They are row-major squares,
// of which only the diagonal is written unless the `whole` is asked for.
#pragma once

#include "base/parallel.hpp"
#include "linalg/products.hpp"
#include "model/options.hpp"
#include "model/statistics.hpp"

namespace lw::ols {

// Each row turns coordinates in the design's orthonormal basis into one coefficient.
template <class C>
struct Readout {
  const C* rows;
  Index count, size;
  bool is_triangular;

  const C* row(Index i) const { return rows + i * size; }
  Index first_in_row(Index i) const { return is_triangular ? i : 0; }

  C times(Index i, const C* vector) const {
    const C* const entries = row(i);
    C even = 0.0, odd = 0.0;
    Index k = first_in_row(i);
    for (; k + 1 < size; k += 2) {
      even = fma(entries[k], vector[k], even);
      odd = fma(entries[k + 1], vector[k + 1], odd);
    }
    return (k < size ? fma(entries[k], vector[k], even) : even) + odd;
  }

  // Fills row and column i from their diagonal entry on, with each row times `vector`.
  void fill(Index i, const C* vector, bool whole, C* matrix) const {
    constexpr Index kRowsPerCheck = 32;
    if (i % kRowsPerCheck == kRowsPerCheck - 1) check_interrupt();
    for (Index j = i; j < (whole ? count : i + 1); ++j)
      matrix[i * count + j] = matrix[j * count + i] = times(j, vector);
  }
};

// For noise of variance 1.
template <class C>
void classical_covariance(const Readout<C>& readout, bool whole, C* matrix) {
  for (Index i = 0; i < readout.count; ++i) readout.fill(i, readout.row(i), whole, matrix);
}

// `meat` is the covariance of the noise in the orthonormal basis. `product` is room for one row.
template <class C>
void sandwich_covariance(const Readout<C>& readout, const C* meat, bool whole, C* product,
                         C* matrix) {
  const Index size = readout.size;
  for (Index i = 0; i < readout.count; ++i) {
    std::fill_n(product, size, C(0.0));
    for (Index a = readout.first_in_row(i); a < size; ++a) {
      const C entry = readout.row(i)[a];
      for (Index b = 0; b < size; ++b) product[b] = fma(entry, meat[a * size + b], product[b]);
    }
    readout.fill(i, product, whole, matrix);
  }
}

// The size of the terms of such a variance, where those of the meat's diagonal lie `step` apart.
template <class C>
C terms_of_variance(const Readout<C>& readout, Index i, const C* diagonal, Index step) {
  C terms = 0.0;
  for (Index a = readout.first_in_row(i); a < readout.size; ++a)
    terms = fma(readout.row(i)[a] * readout.row(i)[a], diagonal[a * step], terms);
  return terms;
}

// Whether it has lost about two digits or more, as where some rows have far less noise than others.
template <class C>
MaskOf<C> has_cancelled(const C& variance, const C& terms) {
  constexpr double kLeastShare = 1.0 / 64;
  return variance < kLeastShare * terms;
}

// A variance in the orthonormal basis that is below this share of the meat's trace is rounding.
inline constexpr double kRoundingOfMeat = 4 * kEpsilon;

// What the squares of the scores are multiplied by. `rows` are those that are evidence of a
// variance, and `df` is what the coefficients leave of them.
template <class C>
C small_sample_factor(const Options& options, const C& rows, const C& df, const C& clusters) {
  switch (options.cov) {
    case CovarianceKind::kHc1:
      return rows / df;
    case CovarianceKind::kHac:
      return 1 / double(options.hac_lags + 1);
    case CovarianceKind::kCluster:
      return clusters * per_degree<C>(clusters - 1.0) * (rows - 1.0) / df;
    default:
      return 1.0;
  }
}

// Some sums over a cluster are zero whatever y is, as where a dummy marks the cluster. What
// rounding leaves of them is below this, for a unit vector in the orthonormal basis. `rounding` is
// Inverse's.
template <class C>
C floor_of_clusters(const C& rounding, const C& rows, const C& sse) {
  constexpr double kMostShareOfRow = 1e-5;
  const C share = min(rounding, kMostShareOfRow / sqrt(rows));
  return share * share * sse;
}

// Copies the upper triangle to the lower one, times a factor.
template <class C>
void complete_square(C* square, Index size, const C& factor) {
  for (Index i = 0; i < size; ++i) {
    for (Index j = i; j < size; ++j)
      square[i * size + j] = square[j * size + i] = factor * square[i * size + j];
  }
}

}  // namespace lw::ols
