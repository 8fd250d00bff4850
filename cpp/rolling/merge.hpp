// A window's factor: the merge of the factors of its tail and its head.
#pragma once

#include "rolling/factor.hpp"

namespace lw {

// The rotations that took rows of a triangle into a factor, kept for responses to replay.
template <int Fixed, class D>
struct Turns {
  explicit Turns(Layout<Fixed> at)
      : diagonal(at.columns()), later(at.pairs()), left(at.columns()) {}

  PerColumn<UnitRotation<D>, Fixed> diagonal;
  PerPair<Rotation<D>, Fixed> later;
  PerColumn<D, Fixed> left;  // each row's weight after its last rotation
};

template <int Fixed>
struct MergedResponse {
  explicit MergedResponse(Layout<Fixed> at) : z(at.columns()) {}

  PerColumn<Lanes, Fixed> z;
  Lanes origin, offset;  // their sum is the mean, z[0]
  Lanes sse;
};

template <int Fixed, class D>
class MergedDesign {
 public:
  explicit MergedDesign(Layout<Fixed> layout)
      : at(layout),
        d(at.columns()),
        reciprocal(at.columns()),
        origin(at.columns()),
        offset(at.columns()),
        u(at.pairs()),
        row_(at.columns()),
        merging_(at) {}

  void merge(const D* tail, const D* head) {
    const int columns = at.columns();
    for (int i = 0; i < columns; ++i) d[i] = tail[at.d(i)];
    for (int i = 1; i < columns; ++i) {
      for (int j = i + 1; j < columns; ++j) u[at.pair(i, j)] = tail[at.u(i, j)];
    }

    UnitRotation<D> centring;
    D weight = head[at.d(0)];
    head_is_heavier_ = weight > d[0];
    reciprocal[0] = centring.find(d[0], weight);
    toward_lighter_ = select(head_is_heavier_, -centring.c, centring.s);
    for (int j = 1; j < columns; ++j) {
      row_[j] = merge_means(tail, head, at.origin(j), at.u(0, j), origin[j], offset[j]);
      u[at.pair(0, j)] = origin[j] + offset[j];
    }
    absorb_row(0, weight, merging_);

    for (int i = 1; i < columns; ++i) {
      UnitRotation<D> rotation;
      weight = head[at.d(i)];
      reciprocal[i] = rotation.find(d[i], weight);
      for (int j = i + 1; j < columns; ++j) {
        row_[j] = head[at.u(i, j)];
        u[at.pair(i, j)] = rotation.apply(u[at.pair(i, j)], row_[j]);
      }
      merging_.diagonal[i] = rotation;
      absorb_row(i, weight, merging_);
    }
  }

  // Replays the last merge on a response.
  void merge(const Lanes* tail, const Lanes* head, bool with_sse, MergedResponse<Fixed>& y) const {
    const int columns = at.columns();
    for (int i = 1; i < columns; ++i) y.z[i] = tail[at.z(i)];
    y.sse = with_sse ? tail[at.sse()] + head[at.sse()] : Lanes(0.0);

    const Lanes gap = merge_means(tail, head, at.kResponseOrigin, at.z(0), y.origin, y.offset);
    y.z[0] = y.origin + y.offset;
    replay_row(0, gap, merging_, with_sse, y);
    for (int i = 1; i < columns; ++i) {
      Lanes rest = head[at.z(i)];
      y.z[i] = merging_.diagonal[i].apply(y.z[i], rest);
      replay_row(i, rest, merging_, with_sse, y);
    }
  }

  // In the lanes of `dropped`, makes this the factor of the design without column i. The
  // column's row passes to the later columns, and what they leave of it returns to the SSE.
  void drop_column(int i, MaskOf<D> dropped, Turns<Fixed, D>& turns) {
    const D weight = only(dropped, d[i]);
    d[i] = only(!dropped, d[i]);
    for (int above = 0; above < i; ++above) {
      u[at.pair(above, i)] = only(!dropped, u[at.pair(above, i)]);
    }
    for (int j = i + 1; j < at.columns(); ++j) {
      row_[j] = only(dropped, u[at.pair(i, j)]);
      u[at.pair(i, j)] = only(!dropped, u[at.pair(i, j)]);
    }
    absorb_row(i, weight, turns);
  }

  void drop_column(int i, MaskOf<D> dropped, const Turns<Fixed, D>& turns, bool with_sse,
                   MergedResponse<Fixed>& y) const {
    const Lanes rest = only(dropped, y.z[i]);
    y.z[i] = select(dropped, y.z[i] * 0.0, y.z[i]);  // keeps the NaN of an out-of-range row
    replay_row(i, rest, turns, with_sse, y);
  }

  // The squared norm of column j about its mean.
  D centred_norm(int j) const {
    D norm = d[j];
    for (int i = 1; i < j; ++i) norm = fma(d[i] * u[at.pair(i, j)], u[at.pair(i, j)], norm);
    return norm;
  }
  // What the mean adds to that.
  D mean_norm(int j) const { return d[0] * u[at.pair(0, j)] * u[at.pair(0, j)]; }

  // Overwrites z with the coefficients.
  void back_substitute(PerColumn<Lanes, Fixed>& z) const {
    for (int i = at.columns() - 2; i >= 0; --i) {
      Lanes value = z[i];
      for (int j = at.columns() - 1; j > i; --j) value = fnma(u[at.pair(i, j)], z[j], value);
      z[i] = value;
    }
  }

  Layout<Fixed> at;
  PerColumn<D, Fixed> d, reciprocal;
  PerColumn<D, Fixed> origin, offset;  // their sums are the means, row 0 of u
  PerPair<D, Fixed> u;

 private:
  // Finds a column's mean from the heavier side's origin. Returns head's mean less tail's.
  template <class V>
  V merge_means(const V* tail, const V* head, int origin_at, int mean_at, V& merged_origin,
                V& merged_offset) const {
    const V gap = (head[origin_at] - tail[origin_at]) + (head[mean_at] - tail[mean_at]);
    merged_origin = select(head_is_heavier_, head[origin_at], tail[origin_at]);
    merged_offset =
        fma(toward_lighter_, gap, select(head_is_heavier_, head[mean_at], tail[mean_at]));
    return gap;
  }

  // Rotates row_, which is zero up to column `after`, into the factor.
  void absorb_row(int after, D weight, Turns<Fixed, D>& turns) {
    for (int i = after + 1; i < at.columns(); ++i) {
      Rotation<D> rotation;
      reciprocal[i] = rotation.find(d[i], weight, row_[i]);
      for (int j = i + 1; j < at.columns(); ++j) {
        u[at.pair(i, j)] = rotation.apply(u[at.pair(i, j)], row_[j]);
      }
      turns.later[at.pair(after, i)] = rotation;
    }
    turns.left[after] = weight;
  }

  void replay_row(int after, Lanes rest, const Turns<Fixed, D>& turns, bool with_sse,
                  MergedResponse<Fixed>& y) const {
    for (int i = after + 1; i < at.columns(); ++i) {
      y.z[i] = turns.later[at.pair(after, i)].apply(y.z[i], rest);
    }
    if (with_sse) y.sse = fma(turns.left[after] * rest, rest, y.sse);
  }

  PerColumn<D, Fixed> row_;
  Turns<Fixed, D> merging_;
  MaskOf<D> head_is_heavier_;
  D toward_lighter_;
};

}  // namespace lw
