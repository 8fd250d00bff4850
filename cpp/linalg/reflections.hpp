// Householder reflections that take a block of rows into the triangle R of a QR.
//
// A complex matrix comes in its *real form*, in which each entry is [[Re, -Im], [Im, Re]]. Each odd
// column of that is the *twin* of the one before: i times it. So is each odd reflector. Only the
// even columns are therefore reflected, which takes as many operations as complex arithmetic would.
#pragma once

#include "linalg/products.hpp"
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
  V* vectors;                     // the block's columns of A, which become the reflectors' vectors
  Index packs, stride;
  Index parts = 1;        // 2 in a real form
  Index first_pivot = 0;  // the block's earlier columns are zero
  // Null, or room for kPanel for each pivot. Then the reflections of each whole group go in
  // *panels*, which store a quarter as often (as in Schreiber and Van Loan, 1989). These are the
  // products of each vector with the others of its panel.
  C* overlaps = nullptr;
  static constexpr int kPanel = 4;

  // Some columns of a block, and those of a row-major matrix that lie on top of them.
  struct Group {
    V* memory;
    Index width, step;  // the second from one column to the next
    C* top;
    Index top_stride;
    Index columns[kReflectedTogether];  // of that

    Group without_first() const {
      return {memory + step, width - 1,  step,
              top,           top_stride, {columns[1], columns[2], columns[3]}};
    }
  };

  // The column after one, but for twins.
  Index after(Index column) const { return column + (column < pivots ? parts : 1); }

  // Takes `width` such columns from `first` on. They lie in `memory`, with room for a twin after
  // each. Groups must come in order.
  void reduce_group(Index first, Index width, V* memory) const {
    static_assert(kReflectedTogether == 4);
    const Index second = after(first), third = after(second);
    Group group{memory, width, parts * stride, r, columns, {first, second, third, after(third)}};
    const Index end = std::min(first, pivots), in_panels = std::min(end, end_of_panels());
    for (Index pivot = first_pivot; pivot < in_panels; pivot += kPanel)
      reflect_panel(pivot, 1, group);
    reflect(in_panels, end - in_panels, 1, group);
    while (group.width > 0) {
      const Index column = group.columns[0];
      const C below = squares(group.memory);
      group = group.without_first();
      if (column >= pivots) {
        r[pivots * columns + column] += below;
        continue;
      }
      reflectors[column] = BasicReflector<C>::onto(r[column * columns + column], below);
      if (parts == 2) make_twin(column);
      reflect(column, parts, 1, group);
    }
    const Index end_of_group = std::min(first + kReflectedTogether * parts, end_of_panels());
    for (Index pivot = first; pivot < end_of_group; pivot += kPanel) find_overlaps(pivot);
  }

  // Applies all of the reflections to a group, from the last to the first.
  void reflect_back(const Group& group) const {
    const Index in_panels = end_of_panels();
    reflect(pivots - 1, pivots - in_panels, -1, group);
    for (Index pivot = in_panels - kPanel; pivot >= first_pivot; pivot -= kPanel)
      reflect_panel(pivot, -1, group);
  }

  // The rest are the parts of those.

  Index end_of_panels() const {
    return overlaps ? pivots - pivots % (kReflectedTogether * parts) : first_pivot;
  }

  // Of `Rows` vectors from `pivot` on with `Count` columns that lie `step` apart. take(i, k,
  // product) gets each.
  template <int Rows, int Count>
  void find_products(Index pivot, const V* memory, Index step, auto take) const {
    const V* const v = vectors + pivot * stride;
    V dots[Rows * Count];
    repeat<Rows * Count>([&](int at) { dots[at] = 0.0; });
    for (Index i = 0; i < packs; ++i) {
      repeat<Rows * Count>([&](int at) {
        dots[at] = fma(v[at / Count * stride + i], memory[at % Count * step + i], dots[at]);
      });
    }
    repeat<Rows * Count>([&](int at) { take(at / Count, at % Count, across<C>(dots[at])); });
  }

  [[gnu::flatten]] void find_overlaps(Index pivot) const {
    const auto with_earlier = [&]<int Later>() {
      find_products<Later, 1>(pivot, vectors + (pivot + Later) * stride, 0,
                              [&](int i, int, const C& product) {
                                overlaps[(pivot + i) * kPanel + Later] =
                                    overlaps[(pivot + Later) * kPanel + i] = product;
                              });
    };
    with_earlier.template operator()<1>();
    with_earlier.template operator()<2>();
    with_earlier.template operator()<3>();
  }

  // The panel that starts at `pivot`, upward or with a `direction` of -1 downward.
  void reflect_panel(Index pivot, int direction, const Group& group) const {
    if constexpr (kHasRowsInLanes<V, C>) {
      // So many columns leave their sums, and then their pulls, in the registers.
      constexpr int kColumns = kPacksInRegisters > 8 ? 4 : 2;
      in_groups<kColumns>(group.width, [&]<int Count>(Index k) {
        if (direction > 0) {
          reflect_panel<Count, true>(pivot, k, group);
        } else {
          reflect_panel<Count, false>(pivot, k, group);
        }
      });
    }
  }

  template <int Count, bool kIsUpward>
  [[gnu::flatten, gnu::noinline]] void reflect_panel(Index pivot, Index first,
                                                     const Group& group) const {
    constexpr int kRows = Count == 2 ? 2 : kPanel;
    const Index length = packs, step = group.step, to_next = stride;
    V* const memory = group.memory + first * step;
    C* const top = group.top + pivot * group.top_stride;
    repeat<kPanel>(
        [&](int j) { __builtin_prefetch(top + j * group.top_stride + group.columns[first]); });
    C pulls[kPanel][Count];
    repeat<kPanel / kRows>([&](Index part) {
      find_products<kRows, Count>(
          pivot + part * kRows, memory, step,
          [&](int i, int k, const C& product) { pulls[part * kRows + i][k] = product; });
    });
    repeat<kPanel>([&](int turn) {
      const int j = kIsUpward ? turn : kPanel - 1 - turn;
      const auto [head, scale] = reflectors[pivot + j];
      repeat<Count>([&](int k) {
        C& entry = top[j * group.top_stride + group.columns[first + k]];
        C product = fma(head, entry, pulls[j][k]);
        for (int earlier = 0; earlier < turn; ++earlier) {
          const int i = kIsUpward ? earlier : kPanel - 1 - earlier;
          product = fma(overlaps[(pivot + j) * kPanel + i], pulls[i][k], product);
        }
        pulls[j][k] = scale * product;
        entry = fma(pulls[j][k], head, entry);
      });
    });
    const V* const v = vectors + pivot * to_next;
    // Half of the next panel, which is beyond the second cache in a wide block.
    const V* const ahead = v + ((kIsUpward ? kPanel : -kPanel) + first / 2) * to_next;
    for (Index i = 0; i < length; ++i) {
      V reflected[Count];
      repeat<Count>([&](int k) { reflected[k] = memory[k * step + i]; });
      repeat<kPanel>([&](int j) {
        const V entry = v[j * to_next + i];
        if (j % 2 == 0) __builtin_prefetch(ahead + j * to_next + i, 0, 2);
        repeat<Count>([&](int k) { reflected[k] = fma(entry, pulls[j][k], reflected[k]); });
      });
      repeat<Count>([&](int k) { memory[k * step + i] = reflected[k]; });
    }
  }

  // Applies `count` reflections to a group, from `pivot` on, upward or with a `direction` of -1
  // downward.
  void reflect(Index pivot, Index count, Index direction, const Group& group) const {
    if (count <= 0) return;
    if (group.width == 1) reflect<1>(pivot, count, direction, group);
    if (group.width == 2) reflect<2>(pivot, count, direction, group);
    if (group.width == 3) reflect<3>(pivot, count, direction, group);
    if (group.width == 4) reflect<4>(pivot, count, direction, group);
  }

  void make_twin(Index pivot) const {
    reflectors[pivot + 1] = reflectors[pivot];
    const C* const from = reinterpret_cast<const C*>(vectors + pivot * stride);
    C* const to = reinterpret_cast<C*>(vectors + (pivot + 1) * stride);
    for (Index i = 0, rows = packs * (kLanesOf<V> / kLanesOf<C>); i < rows; i += 2) {
      to[i] = -from[i + 1];
      to[i + 1] = from[i];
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
  [[gnu::flatten, gnu::noinline]] void reflect(Index pivot, Index count, Index direction,
                                               const Group& group) const {
    // Copies, which no store can change.
    const Index length = packs, step = group.step, to_next = direction * stride;
    V* const memory = group.memory;
    const V* v = vectors + pivot * stride;
    V dots[Width];
    C pulls[Width];
    for (int k = 0; k < Width; ++k) dots[k] = 0.0;
    for (Index i = 0; i < length; ++i) {
      for (int k = 0; k < Width; ++k) dots[k] = fma(v[i], memory[k * step + i], dots[k]);
    }
    for (;; v += to_next, pivot += direction) {
      const auto [head, scale] = reflectors[pivot];
      C* const row = group.top + pivot * group.top_stride;
      for (int k = 0; k < Width; ++k) {
        C& entry = row[group.columns[k]];
        pulls[k] = scale * fma(head, entry, across<C>(dots[k]));
        entry = fma(pulls[k], head, entry);
        dots[k] = 0.0;
      }
      if (--count == 0) break;
      __builtin_prefetch(row + direction * group.top_stride + group.columns[0]);
      for (Index i = 0; i < length; ++i) {
        const V entry = v[i];
        for (int k = 0; k < Width; ++k) {
          const V reflected = fma(entry, pulls[k], memory[k * step + i]);
          dots[k] = fma(v[to_next + i], reflected, dots[k]);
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
