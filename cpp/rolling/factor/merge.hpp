// A window's factor: the merge of the factors of its tail and its head.
#pragma once

#include "rolling/factor/factor.hpp"

namespace lw {

template <int Fixed>
struct MergedResponse {
  explicit MergedResponse(Shape<Fixed> at) : z(at.columns()), rest(at.columns()) {}

  PerColumn<Lanes, Fixed> z, rest;
  Lanes origin, offset;  // their sum is the mean, z[0]
  Lanes sse;
};

template <int Fixed, class D, bool Lean = false>
class MergedDesign : public UnitTriangle<Fixed, D> {
 public:
  using UnitTriangle<Fixed, D>::d, UnitTriangle<Fixed, D>::g;

  explicit MergedDesign(Layout<Fixed, Lean> layout)
      : UnitTriangle<Fixed, D>(layout),
        at(layout),
        origin(at.columns()),
        offset(at.columns()),
        rest_(at.pairs()),
        junctions_(at.columns()),
        merging_(at) {}

  // Column by column, and not row by row: a column's divisions then wait for none of each other.
  void merge(const D* tail, const D* head) {
    const int columns = at.columns();
    Pivot<D> pivot = at.pivot(tail, 0), other = at.pivot(head, 0);
    head_is_heavier_ = other.value > pivot.value;
    junctions_[0] = {pivot.reciprocal, other.reciprocal};
    // An empty lean pivot only ever multiplies zeros, so its reciprocal need not be 0.
    const D before = pivot.value, total = before + other.value;
    if constexpr (Lean) pivot = {total, 1.0 / max(total, D(1.0))};
    const D tail_share = Lean ? before * pivot.reciprocal : pivot.grow_to(total, 1.0);
    toward_lighter_ = select(head_is_heavier_, -tail_share, other.value * pivot.reciprocal);
    merging_.left[0] = other.value * tail_share;
    d[0] = pivot;
    for_range<Fixed>(1, columns, [&](int j) {
      rest_[at.pair(0, j)] =
          merge_means(tail, head, at.origin(j), at.g(0, j), origin[j], offset[j]);
      g[at.pair(0, j)] = origin[j] + offset[j];
    });

    for_range<Fixed>(1, columns, [&](int i) {
      pivot = at.pivot(tail, i);
      other = at.pivot(head, i);
      for_range<Fixed>(0, i, [&](int row) {
        merging_.rotations[at.pair(row, i)].find(pivot, merging_.left[row], rest_[at.pair(row, i)]);
      });
      merging_.left[i] = junctions_[i].find(pivot, other);
      d[i] = pivot;
      in_pairs(i + 1, [&]<int Count>(int j) { merge_entries<Count>(i, j, tail, head); });
    });
  }

  // Replays the last merge on a response.
  void merge(const Lanes* tail, const Lanes* head, bool with_sse, MergedResponse<Fixed>& y) const {
    y.rest[0] = merge_means(tail, head, at.kResponseOrigin, at.z(0), y.origin, y.offset);
    y.z[0] = y.origin + y.offset;
    in_pairs(1, [&]<int Count>(int i) { merge_responses<Count>(i, tail, head, y); });
    y.sse = 0.0;
    if (!with_sse) return;
    y.sse = tail[at.sse()] + head[at.sse()];
    for_range<Fixed>(0, at.columns(), [&](int row) {
      y.sse = fma(merging_.left[row] * y.rest[row], y.rest[row], y.sse);
    });
  }

  // The same bits as from merging with an empty tail.
  void adopt(const D* head) {
    for_range<Fixed>(0, at.columns(), [&](int j) {
      d[j] = at.pivot(head, j);
      for_range<Fixed>(1, j, [&](int i) { g[at.pair(i, j)] = head[at.g(i, j)]; });
      if (j == 0) return;
      origin[j] = head[at.origin(j)];
      offset[j] = head[at.g(0, j)] * d[0].reciprocal;
      g[at.pair(0, j)] = origin[j] + offset[j];
    });
  }

  void adopt(const Lanes* head, bool with_sse, MergedResponse<Fixed>& y) const {
    for_range<Fixed>(0, at.columns(), [&](int i) { y.z[i] = head[at.z(i)]; });
    y.origin = head[at.kResponseOrigin];
    y.offset = y.z[0] * d[0].reciprocal;
    y.z[0] = y.origin + y.offset;
    y.sse = with_sse ? head[at.sse()] : Lanes(0.0);
  }

  // Of the last merge.
  D underflow_of(const D* head) const {
    D result = 0.0;
    for (int row = 0; row < at.columns(); ++row) {
      const D weight = head[at.d(row)];
      D growth = fma(weight, junctions_[row].kept_reciprocal, D(1.0));
      for (int i = row + 1; i < at.columns(); ++i)
        growth *= merging_.rotations[at.pair(row, i)].growth();
      result += underflow(weight, growth);
    }
    return result;
  }

  // Writes the last merge as a factor, less what it keeps of relevance. If one of the two was
  // empty, that is the other bit for bit.
  void store(const D* tail, const D* head, D* to) const {
    to[at.kCount] = tail[at.kCount] + head[at.kCount];
    to[at.kOriginWeight] = select(head_is_heavier_, head[at.kOriginWeight], tail[at.kOriginWeight]);
    for (int j = 0; j < at.columns(); ++j) {
      at.set_pivot(to, j, d[j]);
      if (j > 0) store_sums(tail, head, tail, head, at.origin(j), at.g(0, j), to);
      for (int i = 1; i < j; ++i) to[at.g(i, j)] = g[at.pair(i, j)];
    }
  }

  // And that of a response.
  void store(const D* tail_design, const D* head_design, const Lanes* tail, const Lanes* head,
             const MergedResponse<Fixed>& y, bool with_sse, Lanes* to) const {
    store_sums(tail_design, head_design, tail, head, at.kResponseOrigin, at.z(0), to);
    for (int i = 1; i < at.columns(); ++i) to[at.z(i)] = y.z[i];
    if (with_sse) to[at.sse()] = y.sse;
  }

  Layout<Fixed, Lean> at;
  PerColumn<D, Fixed> origin, offset;  // their sums are the means

 private:
  // Finds a column's mean from the heavier side's origin. Returns head's mean less tail's.
  template <class V>
  V merge_means(const V* tail, const V* head, int origin_at, int sum_at, V& merged_origin,
                V& merged_offset) const {
    const V tail_mean = tail[sum_at] * junctions_[0].kept_reciprocal;
    const V head_mean = head[sum_at] * junctions_[0].other_reciprocal;
    const V gap = (head[origin_at] - tail[origin_at]) + (head_mean - tail_mean);
    merged_origin = select(head_is_heavier_, head[origin_at], tail[origin_at]);
    merged_offset = fma(toward_lighter_, gap, select(head_is_heavier_, head_mean, tail_mean));
    return gap;
  }

  // A column's origin, which is the heavier side's, and its sum from there.
  template <class V>
  void store_sums(const D* tail_design, const D* head_design, const V* tail, const V* head,
                  int origin_at, int sum_at, V* to) const {
    const D moved = select(head_is_heavier_, -tail_design[at.d(0)], head_design[at.d(0)]);
    to[origin_at] = select(head_is_heavier_, head[origin_at], tail[origin_at]);
    to[sum_at] = fma(moved, head[origin_at] - tail[origin_at], tail[sum_at] + head[sum_at]);
  }

  // Each entry is a chain of multiply-adds, so two are found side by side. An unrolled factor
  // leaves the order to the compiler.
  void in_pairs(int first, auto find) const {
    if constexpr (Fixed == kAnyRegressors) {
      for (; first + 1 < at.columns(); first += 2) find.template operator()<2>(first);
    }
    for_range<Fixed>(first, at.columns(), [&](int j) { find.template operator()<1>(j); });
  }

  // Those of row i from column j on.
  template <int Count>
  void merge_entries(int i, int j, const D* tail, const D* head) {
    D entries[Count], *rest[Count];
    for (int k = 0; k < Count; ++k) {
      entries[k] = tail[at.g(i, j + k)];
      rest[k] = &rest_[at.above(j + k)];
    }
    const Rotation<D>* const rotations = &merging_.rotations[at.above(i)];
    for_range<Fixed>(0, i, [&](int row) {
      const Rotation<D> rotation = rotations[row];
      for (int k = 0; k < Count; ++k) entries[k] = rotation.apply(entries[k], rest[k][row]);
    });
    for (int k = 0; k < Count; ++k) {
      g[at.pair(i, j + k)] = junctions_[i].apply(entries[k], head[at.g(i, j + k)], rest[k][i]);
    }
  }

  // Those of the response from row i on.
  template <int Count>
  void merge_responses(int i, const Lanes* tail, const Lanes* head,
                       MergedResponse<Fixed>& y) const {
    Lanes entries[Count], *const rests = y.rest.data();
    const Rotation<D>* rotations[Count];
    for (int k = 0; k < Count; ++k) {
      entries[k] = tail[at.z(i + k)];
      rotations[k] = &merging_.rotations[at.above(i + k)];
    }
    for_range<Fixed>(0, i, [&](int row) {
      Lanes rest = rests[row];
      for (int k = 0; k < Count; ++k) entries[k] = rotations[k][row].apply(entries[k], rest);
      rests[row] = rest;
    });
    for (int k = 0; k < Count; ++k) {
      if (k > 0) entries[k] = rotations[k][i].apply(entries[k], rests[i]);
      y.z[i + k] = junctions_[i + k].apply(entries[k], head[at.z(i + k)], rests[i + k]);
    }
  }

  PerPair<D, Fixed> rest_;
  PerColumn<Junction<D>, Fixed> junctions_;
  Turns<Fixed, D> merging_;
  MaskOf<D> head_is_heavier_;
  D toward_lighter_;
};

}  // namespace lw
