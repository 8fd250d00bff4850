// The pass of refinement: the residuals of a block, and X'W times them, in double-double. See
// linalg/across.hpp for V and C.
#pragma once

#include "ols/rows/block.hpp"

namespace lw::ols {

// What is known before a pass of the sizes of its terms. With that it can use BiasedSums.
template <class C>
struct TermSizes {
  C of_row;        // at least |y| + Σ|x·coefficient|, in any row with weight
  const C* norms;  // at least those of the weighted columns about zero, by place
};

// The two ways to sum products. A sum is opened with its first term and a bound on the sizes of all
// its terms together, and is closed with the same bound.

// Each step keeps 32 digits of the sum so far.
struct FullSums {
  static constexpr int kColumnsTogether = 2;

  template <class V>
  static DoubleDouble<V> open(const V& first, const V&) {
    return {first, 0.0};
  }
  template <class V, class Factor>
  static void add(DoubleDouble<V>& total, const V& a, const Factor& b) {
    add_product(total, a, b);
  }
  template <class V>
  static DoubleDouble<V> close(const DoubleDouble<V>& total, const V&) {
    return total;
  }
};

// Each step keeps 31 digits of the bound, in half of the operations. The sum is carried on top of a
// *bias* that outweighs it, so that two neighbouring totals differ by an exact amount (as in Rump,
// "Ultimately fast accurate summation", 2009). It needs fused products.
struct BiasedSums {
  static constexpr int kColumnsTogether = 4;
  static constexpr double kBias = 4;  // times the bound: totals then stay within a factor of 2

  template <class V>
  static DoubleDouble<V> open(const V& first, const V& bound) {
    const V bias = kBias * bound, sum = bias + first;
    return {sum, first + (bias - sum)};
  }
  template <class V>
  static void add(DoubleDouble<V>& total, const V& a, const V& b) {
    const V sum = fma(a, b, total.high), lost = fma(a, b, total.high - sum);
    total = {sum, total.low + lost};
  }
  template <class V>
  static void add(DoubleDouble<V>& total, const V& a, const DoubleDouble<V>& b) {
    const V sum = fma(a, b.high, total.high), lost = fma(a, b.high, total.high - sum);
    total = {sum, total.low + fma(a, b.low, lost)};
  }
  template <class V>
  static DoubleDouble<V> close(const DoubleDouble<V>& total, const V& bound) {
    return {total.high - kBias * bound, total.low};
  }
};

// Takes column times factor from the low part of each residual.
template <class V, class D>
void subtract_small_terms(const D* column, const V& factor, Index packs,
                          DoubleDouble<V>* residuals) {
  for (Index i = 0; i < packs; ++i) residuals[i].low = fnma(column[i], factor, residuals[i].low);
}

template <class Sums, class V, class D, class C>
[[gnu::flatten]] void sum_residuals(const Block<V, D>& block, std::span<const int> columns,
                                    const DoubleDouble<C>* coefficients, const V& row_bound,
                                    DoubleDouble<V>* residuals) {
  const Index packs = block.packs;
  const V bound = row_bound;  // a copy, which no store can change
  for (Index i = 0; i < packs; ++i) residuals[i] = Sums::open(block.y[i], bound);
  in_groups<Sums::kColumnsTogether>(std::ssize(columns), [&]<int Count>(Index k) {
    const D* values[Count];
    V negated[Count];
    repeat<Count>([&](int c) {
      values[c] = block.column(columns[k + c]);
      negated[c] = -coefficients[k + c].high;
    });
    for (Index i = 0; i < packs; ++i) {
      DoubleDouble<V> residual = residuals[i];
      repeat<Count>([&](int c) { Sums::add(residual, V(values[c][i]), negated[c]); });
      residuals[i] = residual;
    }
  });
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const auto& [high, low] = coefficients[k];
    // Of a first guess, only the intercept has a low part.
    if (any(low != 0.0)) subtract_small_terms(block.column(columns[k]), V(low), packs, residuals);
    if (block.low_columns)
      subtract_small_terms(block.low_columns + columns[k] * block.stride, V(high), packs,
                           residuals);
  }
  for (Index i = 0; block.low_y && i < packs; ++i) residuals[i].low += block.low_y[i];
  for (Index i = 0; i < packs; ++i) residuals[i] = normalised(Sums::close(residuals[i], bound));
}

// Writes y less each of the columns times its coefficient. Unless `row_bound` is null, it is
// TermSizes::of_row, and only the rows with weight get all of their digits.
template <class V, class D, class C>
[[gnu::noinline]] void find_residuals(const Block<V, D>& block, std::span<const int> columns,
                                      const DoubleDouble<C>* coefficients,
                                      const std::type_identity_t<C>* row_bound,
                                      DoubleDouble<V>* residuals) {
  if (row_bound) {
    sum_residuals<BiasedSums>(block, columns, coefficients, V(*row_bound), residuals);
  } else {
    sum_residuals<FullSums>(block, columns, coefficients, V(0.0), residuals);
  }
}

// Room for a block's residuals. It is not initialised, as an array of them would be.
template <class V>
struct ExactResiduals {
  DoubleDouble<V>* data() { return reinterpret_cast<DoubleDouble<V>*>(memory); }

  V memory[2 * kBlockPacks];
};

// How far some coefficients are from the solution.
template <class V>
struct Misfit {
  std::vector<DoubleDouble<V>> pulls;  // X'W times the residuals, for each of the columns
  DoubleDouble<V> sse;

  void clear(Index columns) {
    sse = {};
    pulls.assign(columns, {});
  }

  // `sizes` may be null. It also writes the block's residuals to `kept`, unless that is null.
  template <class D, class C>
  void add(const Block<V, D>& block, std::span<const int> columns,
           const DoubleDouble<C>* coefficients, const TermSizes<C>* sizes, V* kept) {
    ExactResiduals<V> memory;
    DoubleDouble<V>* const weighted = memory.data();
    find_residuals(block, columns, coefficients, sizes ? &sizes->of_row : nullptr, weighted);
    V squares = 0.0;
    for (Index i = 0; i < block.packs; ++i) {
      const V residual = weighted[i].high;
      if (kept) kept[i] = residual;
      weighted[i] = V(block.weights[i]) * weighted[i];
      squares = fma(weighted[i].high, residual, squares);
    }
    sse += {squares};
    if (sizes) {
      const V norm = sqrt(squares);  // Cauchy and Schwarz then give the bound
      add_pulls<BiasedSums>(block, columns, weighted,
                            [&](Index k) { return sizes->norms[k] * norm; });
    } else {
      add_pulls<FullSums>(block, columns, weighted, [](Index) { return V(0.0); });
    }
    for (std::size_t k = 0; block.low_columns && k < columns.size(); ++k) {
      const D* const lows = block.low_columns + columns[k] * block.stride;
      for (Index i = 0; i < block.packs; ++i)
        pulls[k].low = fma(lows[i], weighted[i].high, pulls[k].low);
    }
  }

  void merge(const auto& other, auto pick) {
    sse += pick(other.sse);
    for (std::size_t k = 0; k < pulls.size(); ++k) pulls[k] += pick(other.pulls[k]);
  }

 private:
  template <class Sums, class D>
  [[gnu::flatten]] void add_pulls(const Block<V, D>& block, std::span<const int> columns,
                                  const DoubleDouble<V>* weighted, auto bound_of) {
    const Index packs = block.packs;
    in_groups<2>(std::ssize(columns), [&]<int Count>(Index k) {
      const D* values[Count];
      DoubleDouble<V> totals[Count];
      repeat<Count>([&](int c) {
        values[c] = block.column(columns[k + c]);
        totals[c] = Sums::open(V(0.0), bound_of(k + c));
      });
      for (Index i = 0; i < packs; ++i)
        repeat<Count>([&](int c) { Sums::add(totals[c], V(values[c][i]), weighted[i]); });
      repeat<Count>([&](int c) { pulls[k + c] += Sums::close(totals[c], bound_of(k + c)); });
    });
  }
};

}  // namespace lw::ols
