// A few consecutive rows of [1 X y], and the sums over them that solving needs. They serve one fit
// with its rows in the lanes, and a fit in each lane: see linalg/across.hpp for V and C.
//
// A row of weight 0 changes no bit of any sum.
//
// A sum runs along a *strand*: the rows that pass through one lane, in one slab of blocks. Those of
// a fit are then merged in order, so it gets the same bits whichever way its strands are laid out.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "linalg/products.hpp"

namespace lw::ols {

// No block is longer. Such a column and a few sums for it stay in the first cache.
inline constexpr Index kBlockPacks = 256 / kLanes;
// How far apart a block's columns lie in scratch memory. It is odd, so that they fall in different
// cache sets.
inline constexpr Index kBlockStride = kBlockPacks + 1;

// D is the type of the design's entries. It is a double where targets in the lanes share those.
template <class V, class D = V>
struct Block {
  Index first = 0, packs = 0;  // its first pack among the sample's, and how many it has
  const D* usable = nullptr;   // 1 or 0. A usable row may still have no relevance, and so no weight
  const D *weights = nullptr, *roots = nullptr;
  const V* y = nullptr;  // zero where the weight is
  const D* columns = nullptr;
  Index stride = 0;
  // What rounding took from y and from each column, or absent.
  const V* low_y = nullptr;
  const D* low_columns = nullptr;

  const D* column(int j) const { return columns + j * stride; }

  Block part(Index skipped, Index count) const {
    const auto later = [skipped](auto* start) { return start ? start + skipped : nullptr; };
    return {.first = first + skipped,
            .packs = count,
            .usable = later(usable),
            .weights = later(weights),
            .roots = later(roots),
            .y = later(y),
            .columns = later(columns),
            .stride = stride,
            .low_y = later(low_y),
            .low_columns = later(low_columns)};
  }

  // Calls visit(block) on each part of rows that may be longer than a block.
  void for_each_part(auto visit, Index length = kBlockPacks) const {
    for (Index skipped = 0; skipped < packs; skipped += length)
      visit(part(skipped, std::min(length, packs - skipped)));
  }
};

// What merge(other, pick) takes of each of the other's sums: one lane, or with kEveryLane, all.
struct OneLane {
  int lane;

  double operator()(LanesRef sums) const { return sums[lane]; }
  DoubleDouble<double> operator()(const DoubleDouble<Lanes>& sums) const {
    return {sums.high[lane], sums.low[lane]};
  }
};
inline constexpr std::identity kEveryLane;

// Some columns, each with the value from which it is measured.
template <class C>
struct Centred {
  std::span<const int> columns;
  const C* origin;  // by column

  Index size() const { return std::ssize(columns); }
  const C& origin_of(Index place) const { return origin[columns[place]]; }
};

// What one pass in float64 shows of y, before any coefficient is known.
template <class V>
struct Start {
  V weight = 0.0;
  V shifted = 0.0, squares = 0.0;  // of w·(y - y_origin), and of w·y²
  V spread = 0.0;                  // of |y - y_origin|, which is 0 only if y does not vary
  std::vector<V> gradient;         // at a flat line

  void clear(Index columns) {
    weight = shifted = squares = spread = 0.0;
    gradient.assign(columns, V(0.0));
  }

  // That line goes through `y_origin` if there is an intercept, and else through 0.
  template <class D, class C>
  [[gnu::flatten]] void add(const Block<V, D>& block, Centred<C> centred, const C& y_origin,
                            bool intercept) {
    V pulls[kBlockPacks];
    V weights = 0.0, shifts = 0.0, y_squares = 0.0, spreads = 0.0;
    for (Index i = 0; i < block.packs; ++i) {
      const V w = block.weights[i], y = block.y[i], shift = y - y_origin;
      weights += w;
      shifts = fma(w, shift, shifts);
      y_squares = fma(w * y, y, y_squares);
      spreads += only(w > 0.0, abs(shift));
      pulls[i] = w * (intercept ? shift : y);
    }
    weight += weights;
    shifted += shifts;
    squares += y_squares;
    spread += spreads;
    in_groups(centred.size(), [&]<int Count>(Index k) {
      const D* columns[Count];
      V origins[Count], totals[Count];
      repeat<Count>([&](int c) {
        columns[c] = block.column(centred.columns[k + c]);
        origins[c] = centred.origin_of(k + c);
        totals[c] = 0.0;
      });
      for (Index i = 0; i < block.packs; ++i) {
        repeat<Count>(
            [&](int c) { totals[c] = fma(columns[c][i] - origins[c], pulls[i], totals[c]); });
      }
      repeat<Count>([&](int c) { gradient[k + c] += totals[c]; });
    });
  }

  void merge(const auto& other, auto pick) {
    weight += pick(other.weight);
    shifted += pick(other.shifted);
    squares += pick(other.squares);
    spread += pick(other.spread);
    for (std::size_t k = 0; k < gradient.size(); ++k) gradient[k] += pick(other.gradient[k]);
  }
};

// Takes from each residual what a step of the coefficients explains. The last step of refinement
// is so small that float64 will do.
template <class V, class D, class C>
[[gnu::flatten]] void update_residuals(const Block<V, D>& block, Centred<C> centred, const C* step,
                                       V* residuals) {
  V changes[kBlockPacks];
  std::fill_n(changes, block.packs, V(0.0));
  in_groups(centred.size(), [&]<int Count>(Index k) {
    const D* columns[Count];
    V origins[Count], steps[Count];
    repeat<Count>([&](int c) {
      columns[c] = block.column(centred.columns[k + c]);
      origins[c] = centred.origin_of(k + c);
      steps[c] = step[k + c];
    });
    for (Index i = 0; i < block.packs; ++i) {
      V change = changes[i];
      repeat<Count>([&](int c) { change = fma(columns[c][i] - origins[c], steps[c], change); });
      changes[i] = change;
    }
  });
  for (Index i = 0; i < block.packs; ++i) residuals[i] = residuals[i] - changes[i];
}

}  // namespace lw::ols
