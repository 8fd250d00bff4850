// What the statistics sum over a fit's residuals. See linalg/across.hpp for V and C.
#pragma once

#include "model/moments.hpp"
#include "model/options.hpp"
#include "model/outputs.hpp"
#include "ols/solve/steps.hpp"

namespace lw::ols {

// The fields that need the squares of the fitted values.
inline constexpr FieldSet kFromSquares =
    only_fields(kR2, kR2Adj, kCorr, kR2Within, kTotal, kResidSkew, kCentredBeta);

template <class V>
struct ResidualSums {
  // Of the fitted values about their level. Where the residuals are not orthogonal to those, they
  // are y's own.
  DoubleDouble<V> squares;
  Moments<V> moments;

  template <class D, class C>
  void add_squares(const Block<V, D>& block, const V* residuals, const Level<C>& level,
                   bool is_projection) {
    V total = 0.0;
    for (Index i = 0; i < block.packs; ++i) {
      const V varying = (block.y[i] - level.origin) - level.mean;
      const V value = is_projection ? varying - residuals[i] : varying;
      total = fma(block.weights[i] * value, value, total);
    }
    squares += {total};
  }

  // See Moments for the `centre` and the `scale`. relevance_of(pack) is 1 in a single fit.
  template <class D, class C>
  void add_moments(const Block<V, D>& block, const V* residuals, const C& centre, const C& scale,
                   auto relevance_of) {
    Moments<V> sums;
    for (Index i = 0; i < block.packs; ++i) {
      const MaskOf<D> counts = block.weights[i] > 0.0;
      sums.add(only(counts, (residuals[i] - centre) * scale), only(counts, V(relevance_of(i))));
    }
    merge_moments(sums, kEveryLane);
  }

  void merge(const auto& other, auto pick) {
    squares += pick(other.squares);
    merge_moments(other.moments, pick);
  }

 private:
  void merge_moments(const auto& other, auto pick) {
    moments.count += pick(other.count);
    moments.first += pick(other.first);
    moments.second += pick(other.second);
    moments.third += pick(other.third);
  }
};

// The block's rows in the orthonormal basis, before weighting. `memory` has room for twice as many
// columns, `stride` apart, and the result takes the first half.
template <class V, class D, class C>
Columns<V> orthonormal_rows(const Block<V, D>& block, Centred<C> kept, const Inverse<C>& inverse,
                            V* memory, Index stride) {
  const Columns<V> q{memory, inverse.size, block.packs, stride};
  const Columns<V> shifted{q[inverse.size], inverse.size, block.packs, stride};
  for (Index k = 0; k < inverse.size; ++k) {
    const D* const column = block.column(kept.columns[k]);
    const V origin = kept.origin_of(k);
    for (Index i = 0; i < block.packs; ++i) shifted[k][i] = column[i] - origin;
  }
  multiply(shifted, inverse.t.data(), inverse.pattern(), q);
  return q;
}

// Adds the diagonal of the hat matrix to `leverage`.
template <class V>
void add_leverage(const Block<V>& block, const Columns<V>& q, V* leverage) {
  for (Index k = 0; k < q.count; ++k) {
    for (Index i = 0; i < block.packs; ++i)
      leverage[i] = fma(block.weights[i] * q[k][i], q[k][i], leverage[i]);
  }
}

inline bool needs_leverage(CovarianceKind kind) {
  return kind == CovarianceKind::kHc2 || kind == CovarianceKind::kHc3;
}

// The leverage of a spike is nearer to 1 than this, and 1 less it has lost most of its digits.
inline constexpr double kRoomOfSpike = 1e-7;

// What HC2 and HC3 divide a residual by, where `room` is 1 less its leverage.
template <class V>
V divisor_of_residual(CovarianceKind kind, const V& room) {
  return kind == CovarianceKind::kHc2 ? sqrt(room) : room;
}

// Makes each row its *score*: itself times its weighted residual, or `pull`.
template <class V>
void scale_rows(const Columns<V>& rows, const V* pulls) {
  for (Index k = 0; k < rows.count; ++k) {
    for (Index i = 0; i < rows.packs; ++i) rows[k][i] *= pulls[i];
  }
}

}  // namespace lw::ols
