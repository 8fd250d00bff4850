// The QR factor of [1 X y] for some rows. Rows are only ever added, so a value leaves no trace in a
// factor that lacks its row.
//
// A factor has a *design* part, for [1 X], and a *response* part, for y. The design finds the
// rotations and the response replays them. The design's type D is Lanes where each lane has its
// own, or double where many lanes share one; the arithmetic, and so every bit, is the same.
#pragma once

#include "support/unit_triangle.hpp"

namespace lw {

// Offsets into a factor.
//
// A `Lean` factor has an intercept and weights of 1, and no SSE. Its first pivot is then the count,
// its origin the first row, and nothing needs its last pivot's reciprocal. It stores none of these,
// and the compiler drops their arithmetic. What is left is that of the whole factor, bit for bit.
template <int Fixed, bool Lean = false>
struct Layout : Shape<Fixed> {
  constexpr explicit Layout(int any = 0) : Shape<Fixed>{any} {}
  using Shape<Fixed>::regressors, Shape<Fixed>::columns, Shape<Fixed>::pairs, Shape<Fixed>::pair;

  // Design part. Rows are measured from the heaviest of them, the origin, which keeps all the
  // digits of data far from zero and makes a constant regressor exactly zero.
  static constexpr int kCount = 0, kOriginWeight = 1;
  constexpr int origin(int j) const { return j + !Lean; }
  constexpr int reciprocal(int i) const { return origin(columns()) + i; }
  constexpr int d(int i) const {
    return Lean && i == 0 ? kCount : reciprocal(columns() - Lean) + i - Lean;
  }
  constexpr int g(int i, int j) const { return d(columns()) + pair(i, j); }
  // Only with relevance: the sums of its factors and of their squares, the age of the newest row,
  // and the number of rows whose factor is not 0.
  constexpr int relevance() const { return d(columns()) + pairs(); }
  constexpr int relevance_squares() const { return relevance() + 1; }
  constexpr int idle() const { return relevance() + 2; }
  constexpr int relevant_count() const { return relevance() + 3; }
  constexpr int design_size(bool with_relevance) const { return relevance() + 4 * with_relevance; }

  // Response part: z is the last column of g.
  static constexpr int kResponseOrigin = 0;
  constexpr int z(int i) const { return 1 + i; }
  constexpr int sse() const { return z(columns()); }
  constexpr int response_size(bool with_sse) const { return sse() + with_sse; }

  template <class D>
  Pivot<D> pivot(const D* design, int i) const {
    if (Lean && i == regressors()) return Pivot<D>::of(design[d(i)]);
    return {design[d(i)], design[reciprocal(i)]};
  }
  template <class D>
  void set_pivot(D* design, int i, const Pivot<D>& pivot) const {
    design[d(i)] = pivot.value;
    if (!(Lean && i == regressors())) design[reciprocal(i)] = pivot.reciprocal;
  }
  // Pivot::grow_to for the intercept's. An empty lean one only ever multiplies zeros, so its
  // reciprocal need not be 0.
  template <class D>
  D grow_first(Pivot<D>& pivot, const D& added) const {
    const D before = pivot.value, grown = before + added;
    if (!Lean) return pivot.grow_to(grown);
    pivot = {grown, 1.0 / max(grown, D(1.0))};
    return before * pivot.reciprocal;
  }
  template <class D>
  D origin_weight(const D* design) const {
    return Lean ? min(design[kCount], D(1.0)) : design[kOriginWeight];
  }
  template <class D>
  void set_counts(D* design, const D& count, const D& origin_weight) const {
    if constexpr (!Lean) {
      design[kCount] = count;
      design[kOriginWeight] = origin_weight;
    }
  }
};

// From one layout to another, without relevance.
template <class From, class To>
void copy_design(From source, const Lanes* from, To target, Lanes* to) {
  target.set_counts(to, from[source.kCount], source.origin_weight(from));
  for (int j = 0; j < source.columns(); ++j) {
    if (j > 0) to[target.origin(j)] = from[source.origin(j)];
    target.set_pivot(to, j, Pivot<Lanes>::of(from[source.d(j)]));
    for (int i = 0; i < j; ++i) to[target.g(i, j)] = from[source.g(i, j)];
  }
}

// Adds one row to a factor. `from` and `to` may be the same.
template <int Fixed, class D, bool Lean>
class RowAdder {
 public:
  RowAdder() : RowAdder(Layout<Fixed, Lean>{}) {}
  explicit RowAdder(Layout<Fixed, Lean> at) : at_(at), rotations_(at.columns()) {}

  // `x` is indexed by column. `weight` is 0 where the row is not usable.
  void add_design(const D* from, D* to, const Lanes* x, MaskOf<D> usable, D weight,
                  bool intercept) {
    centring_ = {intercept ? weight : D(0.0), from[at_.reciprocal(0)]};
    usable_ = usable;
    heavier_ = centring_.pull > from[Lean ? at_.kCount : at_.kOriginWeight];
    moves_origin_ = any(heavier_);
    at_.set_counts(to, from[at_.kCount] + only(usable, D(1.0)),
                   max(centring_.pull, at_.origin_weight(from)));

    Pivot<D> pivot = at_.pivot(from, 0);
    earlier_weight_ = pivot.value;
    weight *= at_.grow_first(pivot, centring_.pull);
    at_.set_pivot(to, 0, pivot);
    // An unrolled factor leaves the order to the compiler.
    const int alone = Fixed == kAnyRegressors ? at_.regressors() % 4 : Fixed;
    for (int j = 1; j <= alone; ++j) add_columns<1>(j, from, to, x, weight);
    if constexpr (Fixed == kAnyRegressors) {
      for (int j = alone + 1; j < at_.columns(); j += 4) add_columns<4>(j, from, to, x, weight);
    }
    residual_weight_ = weight;
  }

  // Replays the last add_design on a response.
  void add_response(const Lanes* from, Lanes* to, const Lanes& y, bool with_sse) const {
    Lanes rest = centre(y, from, to, at_.kResponseOrigin, at_.z(0));
    for (int i = 1; i < at_.columns(); ++i)
      to[at_.z(i)] = rotations_[i].apply(from[at_.z(i)], rest);
    if (with_sse) to[at_.sse()] = fma(residual_weight_ * rest, rest, from[at_.sse()]);
  }

  // Of the last add_design, which was given `weight`.
  D spoilage_of(const D& weight) const {
    D growth = centring_.growth();
    for (int j = 1; j < at_.columns(); ++j) growth *= rotations_[j].growth();
    return spoilage(weight, growth);
  }

 private:
  // A column is a chain of multiply-adds. Side by side they wait less, and load a rotation once.
  template <int Count>
  void add_columns(int j, const D* from, D* to, const Lanes* x, D& weight) {
    Rotation<D>* const rotations = rotations_.data();
    D rests[Count];
    int tops[Count];
#pragma GCC unroll 4
    for (int k = 0; k < Count; ++k) {
      tops[k] = at_.g(0, j + k);
      rests[k] = centre(narrow<D>(x[j + k]), from, to, at_.origin(j + k), tops[k]);
    }
    const auto turn = [&](const Rotation<D> rotation, int i, int first) {
#pragma GCC unroll 4
      for (int k = first; k < Count; ++k)
        (to + tops[k])[i] = rotation.apply((from + tops[k])[i], rests[k]);
    };
    for (int i = 1; i < j; ++i) turn(rotations[i], i, 0);
#pragma GCC unroll 4
    for (int k = 0; k < Count; ++k) {
      Pivot<D> pivot = at_.pivot(from, j + k);
      Rotation<D> rotation;
      rotation.find(pivot, weight, rests[k]);
      at_.set_pivot(to, j + k, pivot);
      turn(rotations[j + k] = rotation, j + k, k + 1);
    }
  }

  // Updates one column's origin and sum, and returns the value's distance from the old mean.
  template <class V>
  V centre(const V& value, const V* from, V* to, int origin_at, int sum_at) const {
    V origin = from[origin_at], total = from[sum_at];
    if (moves_origin_) [[unlikely]] {
      total = select(heavier_, fma(earlier_weight_, origin - value, total), total);
      origin = select(heavier_, value, origin);
    }
    V rest = only(usable_, value - origin);
    to[origin_at] = origin;
    to[sum_at] = centring_.apply(total, rest);
    return rest;
  }

  Layout<Fixed, Lean> at_;

  PerColumn<Rotation<D>, Fixed> rotations_;
  Rotation<D> centring_;
  D earlier_weight_, residual_weight_;
  MaskOf<D> usable_, heavier_;
  bool moves_origin_;
};

}  // namespace lw
