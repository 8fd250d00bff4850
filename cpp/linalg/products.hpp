// Products of blocks of columns. See across.hpp for V and C.
#pragma once

#include <cassert>
#include <span>

#include "base/buffer.hpp"
#include "base/paths.hpp"
#include "linalg/across.hpp"
#include "linalg/eigen/products.hpp"
#include "linalg/unit_triangle.hpp"

namespace lw {

template <class V>
struct Columns {
  V* data;
  Index count, packs, stride;

  V* operator[](Index column) const { return data + column * stride; }
};

// Eigen packs its operands first, which pays only for many columns. This limit is an estimate.
inline constexpr Index kLeastEigenProduct = 48;

template <class V, class C>
inline constexpr bool kHasRowsInLanes = !std::is_same_v<V, C>;

// Calls visit<Count>(first) on the places below `size`: `Width` at a time, and then one by one.
// Sums that advance together do not wait for each other, and share their loads.
template <int Width = 4>
void in_groups(Index size, auto visit) {
  Index first = 0;
  for (; first + Width <= size; first += Width) visit.template operator()<Width>(first);
  for (; first < size; ++first) visit.template operator()<1>(first);
}

// to = from · matrix, where that is row-major and has a row for each column of `from`.
template <class From, class V, class C>
void multiply(const Columns<From>& from, const C* matrix, Pattern pattern, const Columns<V>& to) {
  if constexpr (kHasRowsInLanes<V, C>) {
    if (from.count >= kLeastEigenProduct) {
      note_path<"products by Eigen">();
      return multiply_by_eigen(doubles(from.data), from.packs * kLanes, from.count,
                               from.stride * kLanes, matrix, pattern, to.count, doubles(to.data),
                               to.stride * kLanes);
    }
  }
  in_groups(to.count, [&]<int Count>(Index k) {
    const Index first = pattern == Pattern::kLower ? k : 0;
    const Index end = pattern == Pattern::kUpper ? k + Count : from.count;
    for (Index pack = 0; pack < from.packs; ++pack) {
      V entries[Count];
      repeat<Count>([&](int c) { entries[c] = 0.0; });
      for (Index i = first; i < end; ++i) {
        const V entry = from[i][pack];
        const C* const row = matrix + i * to.count + k;
        repeat<Count>([&](int c) { entries[c] = fma(entry, V(row[c]), entries[c]); });
      }
      repeat<Count>([&](int c) { to[k + c][pack] = entries[c]; });
    }
  });
}

template <class C, class V>
C dot(const V* one, const V* other, Index packs) {
  V total = 0.0;
  for (Index pack = 0; pack < packs; ++pack) total = fma(one[pack], other[pack], total);
  return across<C>(total);
}

// Of value_at(i) from `begin` to before `end`. `weights` is null if all are 1.
double weighted_sum(const double* weights, Index begin, Index end, auto value_at) {
  Lanes totals = 0.0;
  for (; begin + kLanes <= end; begin += kLanes) {
    const Lanes values = Lanes::build([&](int lane) { return value_at(begin + lane); });
    totals = weights ? fma(Lanes::load(weights + begin), values, totals) : totals + values;
  }
  double total = sum(totals);
  for (; begin < end; ++begin)
    total += weights ? weights[begin] * value_at(begin) : value_at(begin);
  return total;
}

inline double inner_product(std::span<const double> one, std::span<const double> other) {
  assert(one.size() == other.size());
  return weighted_sum(one.data(), 0, std::ssize(one), [other](Index i) { return other[i]; });
}

inline double largest_size(std::span<const double> values) {
  Lanes most = 0.0;
  for (; values.size() >= kLanes; values = values.subspan(kLanes))
    most = max(abs(Lanes::load(values.data())), most);
  double rest = largest(most);
  for (const double value : values) rest = max(abs(value), rest);
  return rest;
}

// Adds the product of columns i and j to entry (i, j) of a row-major square, for i <= j.
template <class V, class C>
void add_products(const Columns<V>& columns, C* square) {
  const Index size = columns.count;
  if constexpr (kHasRowsInLanes<V, C>) {
    if (size >= kLeastEigenProduct) {
      return add_products_by_eigen(doubles(columns.data), columns.packs * kLanes, size,
                                   columns.stride * kLanes, square);
    }
  }
  for (Index i = 0; i < size; ++i) {
    in_groups(size - i, [&]<int Count>(Index skipped) {
      const Index j = i + skipped;
      V totals[Count];
      repeat<Count>([&](int c) { totals[c] = 0.0; });
      for (Index pack = 0; pack < columns.packs; ++pack) {
        const V entry = columns[i][pack];
        repeat<Count>([&](int c) { totals[c] = fma(entry, columns[j + c][pack], totals[c]); });
      }
      repeat<Count>([&](int c) { square[i * size + j + c] += across<C>(totals[c]); });
    });
  }
}

}  // namespace lw
