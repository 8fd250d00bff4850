// A few consecutive rows of [1 X y], and the sums over them that solving needs. They serve one fit
// with its rows in the lanes, and a fit in each lane: see linalg/across.hpp for V and C.
//
// A row of weight 0 changes no bit of any sum.
#pragma once

#include <span>
#include <vector>

#include "linalg/products.hpp"

namespace lw::ols {

// No block is longer. Such a column and a few sums for it stay in the first cache.
inline constexpr Index kBlockPacks = 256 / kLanes;

template <class V>
struct Block {
  Index first = 0, packs = 0;  // its first pack among the sample's, and how many it has
  const V* usable = nullptr;   // 1 or 0. A usable row may still have no relevance, and so no weight
  const V *weights = nullptr, *roots = nullptr;
  const V* y = nullptr;  // zero where the weight is
  const V* columns = nullptr;
  Index stride = 0;
  // What rounding took from y and from each column, or absent.
  const V *low_y = nullptr, *low_columns = nullptr;

  const V* column(int j) const { return columns + j * stride; }

  Block part(Index skipped, Index count) const {
    Block shorter = *this;
    shorter.first += skipped;
    shorter.packs = count;
    for (const V** start : {&shorter.usable, &shorter.weights, &shorter.roots, &shorter.y,
                            &shorter.columns, &shorter.low_y, &shorter.low_columns}) {
      if (*start) *start += skipped;
    }
    return shorter;
  }

  // Calls visit(block) on each part of rows that may be longer than a block.
  void for_each_part(auto visit, Index length = kBlockPacks) const {
    for (Index skipped = 0; skipped < packs; skipped += length)
      visit(part(skipped, std::min(length, packs - skipped)));
  }
};

// Some columns, each with the value from which it is measured.
template <class C>
struct Centred {
  std::span<const int> columns;
  const C* origin;  // by column

  Index size() const { return std::ssize(columns); }
  const C& origin_of(Index place) const { return origin[columns[place]]; }
};

// What one pass in float64 shows of y, before any coefficient is known.
template <class C>
struct Start {
  C weight = 0.0;
  C shifted = 0.0, squares = 0.0;  // of w·(y - y_origin), and of w·y²
  C spread = 0.0;                  // of |y - y_origin|, which is 0 only if y does not vary
  std::vector<C> gradient;         // at a flat line

  void clear(Index columns) {
    weight = shifted = squares = spread = 0.0;
    gradient.assign(columns, C(0.0));
  }

  // That line goes through `y_origin` if there is an intercept, and else through 0.
  template <class V>
  void add(const Block<V>& block, Centred<C> centred, const C& y_origin, bool intercept) {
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
    weight += across<C>(weights);
    shifted += across<C>(shifts);
    squares += across<C>(y_squares);
    spread += across<C>(spreads);
    in_groups(centred.size(), [&]<int Count>(Index k) {
      const V* columns[Count];
      V totals[Count];
      repeat<Count>([&](int c) {
        columns[c] = block.column(centred.columns[k + c]);
        totals[c] = 0.0;
      });
      for (Index i = 0; i < block.packs; ++i) {
        repeat<Count>([&](int c) {
          totals[c] = fma(columns[c][i] - centred.origin_of(k + c), pulls[i], totals[c]);
        });
      }
      repeat<Count>([&](int c) { gradient[k + c] += across<C>(totals[c]); });
    });
  }

  void merge(const Start& other) {
    weight += other.weight;
    shifted += other.shifted;
    squares += other.squares;
    spread += other.spread;
    for (std::size_t k = 0; k < gradient.size(); ++k) gradient[k] += other.gradient[k];
  }
};

// Writes y less each of the columns times its coefficient, in double-double.
template <class V, class C>
[[gnu::flatten]] void find_residuals(const Block<V>& block, std::span<const int> columns,
                                     const DoubleDouble<C>* coefficients,
                                     DoubleDouble<V>* residuals) {
  const Index packs = block.packs;
  for (Index i = 0; i < packs; ++i) residuals[i] = {block.y[i], 0.0};
  in_groups<2>(std::ssize(columns), [&]<int Count>(Index k) {
    const V* values[Count];
    DoubleDouble<V> negated[Count];
    repeat<Count>([&](int c) {
      values[c] = block.column(columns[k + c]);
      negated[c] = {-coefficients[k + c].high, -coefficients[k + c].low};
    });
    for (Index i = 0; i < packs; ++i) {
      DoubleDouble<V> residual = residuals[i];
      repeat<Count>([&](int c) { add_product(residual, values[c][i], negated[c]); });
      residuals[i] = residual;
    }
  });
  for (Index i = 0; block.low_y && i < packs; ++i) residuals[i].low += block.low_y[i];
  for (std::size_t k = 0; block.low_columns && k < columns.size(); ++k) {
    const V* const lows = block.low_columns + columns[k] * block.stride;
    for (Index i = 0; i < packs; ++i)
      residuals[i].low = fnma(lows[i], V(coefficients[k].high), residuals[i].low);
  }
  for (Index i = 0; i < packs; ++i) residuals[i] = normalised(residuals[i]);
}

// How far some coefficients are from the solution, in double-double.
template <class V>
struct Misfit {
  std::vector<DoubleDouble<V>> pulls;  // X'W times the residuals, for each of the columns
  DoubleDouble<V> sse;

  void clear(Index columns) {
    sse = {};
    pulls.assign(columns, {});
  }

  // It also writes the block's residuals to `kept`, unless that is null.
  template <class C>
  [[gnu::flatten]] void add(const Block<V>& block, std::span<const int> columns,
                            const DoubleDouble<C>* coefficients, V* kept) {
    const Index packs = block.packs;
    // Not initialised, as an array of them would be.
    alignas(V) V memory[2 * kBlockPacks];
    auto* const weighted = reinterpret_cast<DoubleDouble<V>*>(memory);
    find_residuals(block, columns, coefficients, weighted);
    V squares = 0.0;
    for (Index i = 0; i < packs; ++i) {
      const V residual = weighted[i].high;
      if (kept) kept[i] = residual;
      weighted[i] = block.weights[i] * weighted[i];
      squares = fma(weighted[i].high, residual, squares);
    }
    sse += {squares};
    in_groups<2>(std::ssize(columns), [&]<int Count>(Index k) {
      const V* values[Count];
      DoubleDouble<V> totals[Count];
      repeat<Count>([&](int c) {
        values[c] = block.column(columns[k + c]);
        totals[c] = pulls[k + c];
      });
      for (Index i = 0; i < packs; ++i)
        repeat<Count>([&](int c) { add_product(totals[c], values[c][i], weighted[i]); });
      repeat<Count>([&](int c) { pulls[k + c] = totals[c]; });
    });
    for (std::size_t k = 0; block.low_columns && k < columns.size(); ++k) {
      const V* const lows = block.low_columns + columns[k] * block.stride;
      for (Index i = 0; i < packs; ++i) pulls[k].low = fma(lows[i], weighted[i].high, pulls[k].low);
    }
  }

  void merge(const Misfit& other) {
    sse += other.sse;
    for (std::size_t k = 0; k < pulls.size(); ++k) pulls[k] += other.pulls[k];
  }
};

// Takes from each residual what a step of the coefficients explains. The last step of refinement
// is so small that float64 will do.
template <class V, class C>
void update_residuals(const Block<V>& block, Centred<C> centred, const C* step, V* residuals) {
  V changes[kBlockPacks];
  std::fill_n(changes, block.packs, V(0.0));
  in_groups(centred.size(), [&]<int Count>(Index k) {
    const V* columns[Count];
    repeat<Count>([&](int c) { columns[c] = block.column(centred.columns[k + c]); });
    for (Index i = 0; i < block.packs; ++i) {
      V change = changes[i];
      repeat<Count>([&](int c) {
        change = fma(columns[c][i] - centred.origin_of(k + c), V(step[k + c]), change);
      });
      changes[i] = change;
    }
  });
  for (Index i = 0; i < block.packs; ++i) residuals[i] = residuals[i] - changes[i];
}

}  // namespace lw::ols
