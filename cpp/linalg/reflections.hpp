// Householder reflections that take a block of rows into the triangle R of a QR.
#pragma once

#include "linalg/across.hpp"
#include "linalg/reflector.hpp"

namespace lw {

// Columns that take each reflection together, sharing its loads.
inline constexpr int kReflectedTogether = 4;

// Of [A B], where A has `pivots` columns. See across.hpp for V and C.
template <class V, class C>
struct Reflections {
  C* r;  // row-major, with one more row for the squares that A leaves of B
  Index pivots, columns;
  BasicReflector<C>* reflectors;  // room for one for each pivot
  const V* vectors;               // the block's columns of A, which become the reflectors' vectors
  Index packs, stride;

  // Takes `width` columns from `group` on, which lie in `memory`. Groups must come in order.
  void reduce_group(Index group, int width, V* memory) const {
    const auto reflect_from = [&](int skipped, Index first_pivot, Index end_pivot) {
      if (first_pivot == end_pivot) return;
      V* const from = memory + skipped * stride;
      static_assert(kReflectedTogether == 4);
      if (width - skipped == 1) reflect<1>(first_pivot, end_pivot, group + skipped, from);
      if (width - skipped == 2) reflect<2>(first_pivot, end_pivot, group + skipped, from);
      if (width - skipped == 3) reflect<3>(first_pivot, end_pivot, group + skipped, from);
      if (width - skipped == 4) reflect<4>(first_pivot, end_pivot, group + skipped, from);
    };
    reflect_from(0, 0, std::min(group, pivots));
    for (int i = 0; i < width; ++i) {
      const Index column = group + i;
      const C below = squares(memory + i * stride);
      if (column < pivots) {
        reflectors[column] = BasicReflector<C>::onto(r[column * columns + column], below);
        reflect_from(i + 1, column, column + 1);
      } else {
        r[pivots * columns + column] += below;
      }
    }
  }

  C squares(const V* column) const {
    V even = 0.0, odd = 0.0;
    Index i = 0;
    for (; i + 1 < packs; i += 2) {
      even = fma(column[i], column[i], even);
      odd = fma(column[i + 1], column[i + 1], odd);
    }
    if (i < packs) even = fma(column[i], column[i], even);
    return across<C>(even + odd);
  }

  // One pass over the columns applies a reflection and takes their products with the next.
  template <int Width>
  [[gnu::flatten, gnu::noinline]] void reflect(Index first_pivot, Index end_pivot, Index column,
                                               V* memory) const {
    // Copies, which no store can change.
    const Index length = packs, step = stride;
    const V* v = vectors + first_pivot * step;
    V dots[Width];
    C pulls[Width];
    for (int k = 0; k < Width; ++k) dots[k] = 0.0;
    for (Index i = 0; i < length; ++i) {
      for (int k = 0; k < Width; ++k) dots[k] = fma(v[i], memory[k * step + i], dots[k]);
    }
    for (Index pivot = first_pivot;; v += step) {
      const auto [head, scale] = reflectors[pivot];
      C* const row = &r[pivot * columns + column];
      for (int k = 0; k < Width; ++k) {
        pulls[k] = scale * fma(head, row[k], across<C>(dots[k]));
        row[k] = fma(pulls[k], head, row[k]);
        dots[k] = 0.0;
      }
      if (++pivot == end_pivot) break;
      for (Index i = 0; i < length; ++i) {
        const V entry = v[i];
        for (int k = 0; k < Width; ++k) {
          const V reflected = fma(entry, pulls[k], memory[k * step + i]);
          dots[k] = fma(v[step + i], reflected, dots[k]);
          memory[k * step + i] = reflected;
        }
      }
    }
    for (Index i = 0; i < length; ++i) {
      const V entry = v[i];
      for (int k = 0; k < Width; ++k)
        memory[k * step + i] = fma(entry, pulls[k], memory[k * step + i]);
    }
  }
};

}  // namespace lw
