// A window's factor: the merge of the factors of its tail and its head.
#pragma once

#include "rolling/factor.hpp"

namespace lw {

// The rotations that took rows of a triangle into a factor, kept for responses to replay.
template <int Fixed, class D>
struct Turns {
  explicit Turns(Layout<Fixed> at) : rotations(at.pairs()), left(at.columns()) {}

  PerPair<Rotation<D>, Fixed> rotations;  // of (row, later column)
  PerColumn<D, Fixed> left;               // each row's weight after its last rotation
};

template <int Fixed>
struct MergedResponse {
  explicit MergedResponse(Layout<Fixed> at) : z(at.columns()), rest(at.columns()) {}

  PerColumn<Lanes, Fixed> z, rest;
  Lanes origin, offset;  // their sum is the mean, z[0]
  Lanes sse;
};

// Row 0 of g, like z[0], holds means and not sums.
template <int Fixed, class D>
class MergedDesign {
 public:
  explicit MergedDesign(Layout<Fixed> layout)
      : at(layout),
        d(at.columns()),
        origin(at.columns()),
        offset(at.columns()),
        g_(at.pairs()),
        rest_(at.pairs()),
        junctions_(at.columns()),
        merging_(at) {}

  // Column by column, and not row by row: a column's divisions then wait for none of each other.
  void merge(const D* tail, const D* head) {
    const int columns = at.columns();
    Pivot<D> pivot = at.pivot(tail, 0), other = at.pivot(head, 0);
    head_is_heavier_ = other.value > pivot.value;
    const D tail_share = junctions_[0].find(pivot, other);
    toward_lighter_ = select(head_is_heavier_, -tail_share, other.value * pivot.reciprocal);
    merging_.left[0] = other.value * tail_share;
    d[0] = pivot;
    for (int j = 1; j < columns; ++j) {
      rest_[at.pair(0, j)] =
          merge_means(tail, head, at.origin(j), at.g(0, j), origin[j], offset[j]);
      g_[at.pair(0, j)] = origin[j] + offset[j];
    }

    for (int i = 1; i < columns; ++i) {
      pivot = at.pivot(tail, i);
      other = at.pivot(head, i);
      for (int row = 0; row < i; ++row) {
        merging_.rotations[at.pair(row, i)].find(pivot, merging_.left[row], rest_[at.pair(row, i)]);
      }
      merging_.left[i] = other.value * junctions_[i].find(pivot, other);
      d[i] = pivot;
      for (int j = i + 1; j < columns; ++j) {
        g_[at.pair(i, j)] = merge_entry(i, tail[at.g(i, j)], head[at.g(i, j)], &rest_[at.above(j)]);
      }
    }
  }

  // Replays the last merge on a response.
  void merge(const Lanes* tail, const Lanes* head, bool with_sse, MergedResponse<Fixed>& y) const {
    y.rest[0] = merge_means(tail, head, at.kResponseOrigin, at.z(0), y.origin, y.offset);
    y.z[0] = y.origin + y.offset;
    for (int i = 1; i < at.columns(); ++i) {
      y.z[i] = merge_entry(i, tail[at.z(i)], head[at.z(i)], y.rest.data());
    }
    y.sse = with_sse ? tail[at.sse()] + head[at.sse()] : Lanes(0.0);
    for (int row = 0; with_sse && row < at.columns(); ++row) {
      y.sse = fma(merging_.left[row] * y.rest[row], y.rest[row], y.sse);
    }
  }

  // In the lanes of `dropped`, makes this the factor of the design without the column. The
  // column's row passes to the later columns, and what they leave of it returns to the SSE.
  // Returns what turns that row of g into one of u.
  D drop_column(int column, MaskOf<D> dropped, Turns<Fixed, D>& turns) {
    const D scale = only(dropped, d[column].reciprocal);
    D weight = only(dropped, d[column].value);
    d[column] = {unless(dropped, d[column].value), unless(dropped, d[column].reciprocal)};
    for (int i = 0; i < column; ++i)
      g_[at.pair(i, column)] = unless(dropped, g_[at.pair(i, column)]);
    for (int j = column + 1; j < at.columns(); ++j) {
      D rest = scale * g_[at.pair(column, j)];
      g_[at.pair(column, j)] = unless(dropped, g_[at.pair(column, j)]);
      for (int i = column + 1; i < j; ++i) {
        g_[at.pair(i, j)] = turns.rotations[at.pair(column, i)].apply(g_[at.pair(i, j)], rest);
      }
      turns.rotations[at.pair(column, j)].find(d[j], weight, rest);
    }
    turns.left[column] = weight;
    return scale;
  }

  void drop_column(int column, const D& scale, const Turns<Fixed, D>& turns,
                   MergedResponse<Fixed>& y) const {
    Lanes rest = scale * y.z[column];
    for (int i = column + 1; i < at.columns(); ++i) {
      y.z[i] = turns.rotations[at.pair(column, i)].apply(y.z[i], rest);
    }
    y.sse = fma(turns.left[column] * rest, rest, y.sse);
  }

  // An entry of the unit triangle.
  D u(int i, int j) const {
    return i == 0 ? g_[at.pair(0, j)] : g_[at.pair(i, j)] * d[i].reciprocal;
  }

  // The squared norm of column j about its mean.
  D centred_norm(int j) const {
    D norm = d[j].value;
    for (int i = 1; i < j; ++i) norm = fma(u(i, j), g_[at.pair(i, j)], norm);
    return norm;
  }
  D norm(int j) const { return fma(d[0].value * u(0, j), u(0, j), centred_norm(j)); }

  // Overwrites z with the coefficients. Those of dropped columns are 0.
  void back_substitute(PerColumn<Lanes, Fixed>& z) const {
    for (int j = at.columns() - 1; j > 0; --j) {
      const Lanes slope = z[j] * d[j].reciprocal;
      z[j] = slope;
      for (int i = j - 1; i >= 0; --i) z[i] = fnma(g_[at.pair(i, j)], slope, z[i]);
    }
  }

  Layout<Fixed> at;
  PerColumn<Pivot<D>, Fixed> d;
  PerColumn<D, Fixed> origin, offset;  // their sums are the means

 private:
  // Finds a column's mean from the heavier side's origin. Returns head's mean less tail's.
  template <class V>
  V merge_means(const V* tail, const V* head, int origin_at, int sum_at, V& merged_origin,
                V& merged_offset) const {
    const V tail_mean = tail[sum_at] * junctions_[0].own_reciprocal;
    const V head_mean = head[sum_at] * junctions_[0].other_reciprocal;
    const V gap = (head[origin_at] - tail[origin_at]) + (head_mean - tail_mean);
    merged_origin = select(head_is_heavier_, head[origin_at], tail[origin_at]);
    merged_offset = fma(toward_lighter_, gap, select(head_is_heavier_, head_mean, tail_mean));
    return gap;
  }

  // Row i's entry in a later column. `rest` holds what is left there of the head's earlier rows.
  template <class V>
  V merge_entry(int i, V entry, const V& head_entry, V* rest) const {
    const Rotation<D>* const rotations = &merging_.rotations[at.above(i)];
    for (int row = 0; row < i; ++row) entry = rotations[row].apply(entry, rest[row]);
    return junctions_[i].apply(entry, head_entry, rest[i]);
  }

  PerPair<D, Fixed> g_, rest_;
  PerColumn<Junction<D>, Fixed> junctions_;
  Turns<Fixed, D> merging_;
  MaskOf<D> head_is_heavier_;
  D toward_lighter_;
};

}  // namespace lw
