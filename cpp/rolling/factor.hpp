// The QR factor of [1 X y] without square roots (Gentleman, 1973): a diagonal d and a unit upper
// triangle u. Rows are only ever added, so a value leaves no trace in a factor that lacks its row.
//
// A factor has a *design* part, for [1 X], and a *response* part, for y. The design finds the
// rotations and the response replays them. The design's type D is Lanes where each lane has its
// own, or double where many lanes share one; the arithmetic, and so every bit, is the same.
#pragma once

#include <array>
#include <vector>

#include "support/lanes.hpp"

namespace lw {

// Template argument for a number of regressors that is known only at run time.
inline constexpr int kAnyRegressors = 0;

// Offsets into a factor. Column 0 is the intercept's, and stays zero in a model without one.
// RollingStream saves these fields in this order, so changing them needs a new format version.
template <int Fixed>
struct Layout {
  int any_regressors;

  constexpr int regressors() const { return Fixed == kAnyRegressors ? any_regressors : Fixed; }
  constexpr int columns() const { return regressors() + 1; }
  constexpr int pairs() const { return regressors() * columns() / 2; }
  // Numbers the entries above the diagonal, row by row.
  constexpr int pair(int i, int j) const { return i * regressors() - i * (i + 1) / 2 + j - 1; }

  // Design part. Rows are measured from the heaviest of them, the origin, which keeps all the
  // digits of data far from zero and makes a constant regressor exactly zero.
  static constexpr int kCount = 0, kOriginWeight = 1;
  constexpr int origin(int j) const { return 1 + j; }
  constexpr int d(int i) const { return 1 + columns() + i; }
  constexpr int u(int i, int j) const { return d(columns()) + pair(i, j); }
  // Only under decay: the sums of the relevance factors and of their squares, and the age of the
  // newest row.
  constexpr int relevance() const { return d(columns()) + pairs(); }
  constexpr int relevance_squares() const { return relevance() + 1; }
  constexpr int idle() const { return relevance() + 2; }
  constexpr int design_size(bool decay) const { return relevance() + (decay ? 3 : 0); }

  // Response part.
  static constexpr int kResponseOrigin = 0;
  constexpr int z(int i) const { return 1 + i; }
  constexpr int sse() const { return z(columns()); }
  constexpr int response_size(bool with_sse) const { return sse() + with_sse; }
};

// An array on the stack where the number of regressors is fixed, and on the heap otherwise.
template <class T, int Fixed, int FixedSize>
struct SmallArray : std::array<T, FixedSize> {
  explicit SmallArray(int) {}
};
template <class T, int FixedSize>
struct SmallArray<T, kAnyRegressors, FixedSize> : std::vector<T> {
  explicit SmallArray(int size) : std::vector<T>(size) {}
};
template <class T, int Fixed>
using PerColumn = SmallArray<T, Fixed, Fixed + 1>;
template <class T, int Fixed>
using PerPair = SmallArray<T, Fixed, Fixed*(Fixed + 1) / 2>;

// Smaller pivots are raised to this before dividing, so that an empty column needs no branch.
inline constexpr double kSmallestPivot = 1e-300;

template <class D>
struct Rotation {
  D c, s, x;

  // Turns `pivot`, an entry of d, by a row whose entry in that column is `entry`, and leaves in
  // `weight` the weight of the rest of the row. Returns the new pivot's reciprocal.
  D find(D& pivot, D& weight, const D& entry) {
    const D pull = weight * entry;
    const D grown = fma(pull, entry, pivot);
    const D reciprocal = 1.0 / max(kSmallestPivot, grown);
    c = select(grown == pivot, D(1.0), pivot * reciprocal);  // a missing row changes no bit
    s = pull * reciprocal;
    x = entry;
    pivot = grown;
    weight *= c;
    return reciprocal;
  }

  // Returns the factor's new entry in a later column, and leaves the row's in `rest`.
  // The shorter form kept + s·rest cancels when the row outweighs the factor.
  template <class V>
  V apply(const V& kept, V& rest) const {
    const V turned = fma(c, kept, s * rest);
    rest = fnma(x, kept, rest);
    return turned;
  }
};

// The same where the row's entry is 1, as in the intercept's column and on a factor's diagonal.
template <class D>
struct UnitRotation {
  D c, s;

  D find(D& pivot, D& weight) {
    const D grown = pivot + weight;
    const D reciprocal = 1.0 / max(kSmallestPivot, grown);
    c = select(grown == pivot, D(1.0), pivot * reciprocal);
    s = weight * reciprocal;
    pivot = grown;
    weight *= c;
    return reciprocal;
  }

  template <class V>
  V apply(const V& kept, V& rest) const {
    const V turned = fma(c, kept, s * rest);
    rest = rest - kept;
    return turned;
  }
};

// Adds one row to a factor. `from` and `to` may be the same.
template <int Fixed, class D>
class RowAdder {
 public:
  explicit RowAdder(Layout<Fixed> at) : at_(at), row_(at.columns()), rotations_(at.columns()) {}

  // `x` is indexed by column. `weight` is 0 where the row is not usable.
  void add_design(const D* from, D* to, const Lanes* x, MaskOf<D> usable, D weight,
                  double intercept) {
    const int columns = at_.columns();
    D intercept_weight = weight * intercept;
    usable_ = usable;
    heavier_ = intercept_weight > from[at_.kOriginWeight];
    moves_origin_ = any(heavier_);
    to[at_.kCount] = from[at_.kCount] + only(usable, D(1.0));
    to[at_.kOriginWeight] = max(intercept_weight, from[at_.kOriginWeight]);

    D total = from[at_.d(0)];
    centring_.find(total, intercept_weight);
    to[at_.d(0)] = total;
    weight *= centring_.c;
    for (int j = 1; j < columns; ++j) {
      row_[j] = centre(narrow<D>(x[j]), from, to, at_.origin(j), at_.u(0, j));
    }
    for (int i = 1; i < columns; ++i) {
      Rotation<D> rotation;
      D pivot = from[at_.d(i)];
      rotation.find(pivot, weight, row_[i]);
      to[at_.d(i)] = pivot;
      for (int j = i + 1; j < columns; ++j) {
        to[at_.u(i, j)] = rotation.apply(from[at_.u(i, j)], row_[j]);
      }
      rotations_[i] = rotation;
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

 private:
  // Updates one column's origin and mean, and returns the value's distance from the old mean.
  template <class V>
  V centre(const V& value, const V* from, V* to, int origin_at, int mean_at) const {
    V origin = from[origin_at], mean = from[mean_at];
    if (moves_origin_) {
      mean = select(heavier_, mean + (origin - value), mean);
      origin = select(heavier_, value, origin);
    }
    V rest = only(usable_, value - origin);
    to[origin_at] = origin;
    to[mean_at] = centring_.apply(mean, rest);
    return rest;
  }

  Layout<Fixed> at_;
  PerColumn<D, Fixed> row_;
  PerColumn<Rotation<D>, Fixed> rotations_;
  UnitRotation<D> centring_;
  D residual_weight_;
  MaskOf<D> usable_, heavier_;
  bool moves_origin_;
};

}  // namespace lw
