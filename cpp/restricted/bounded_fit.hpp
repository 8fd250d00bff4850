// Least squares within bounds, on a small factor, by a primal active set in each lane.
//
// From a point that satisfies everything, it walks toward the best fit of the free slopes, and
// holds each one that meets a bound on the way. Then it frees those that pull inward, and walks
// again. Every problem has the same start, so no other window changes its bits.
#pragma once

#include "restricted/projection.hpp"

namespace lw {

template <class V>
class BoundedFit {
 public:
  explicit BoundedFit(int regressors);

  // Once `design` is set. is_dependent(column) marks one column of each dependence.
  template <class IsDependent>
  void prepare(const Restrictions& restrictions, IsDependent is_dependent) {
    for (int j = 1; j < columns_; ++j) anchors_[j] = only(is_dependent(j), V(1.0));
    prepare(restrictions);
  }
  // After that: chooses the weight of the row that ties a dependent slope to its last value.
  void set_anchor(int column, const V& weight) { anchors_[column] = weight; }

  // Writes the slopes, by column, in the lanes of `live`. They are NaN if it fails to settle.
  void solve(const V* z, MaskOf<V> live, V* slopes);
  // After that: whether the constraints need this bound's help to keep the slope where it is.
  MaskOf<V> is_held(int column) const { return held_[column] != 0.0; }

  UnitTriangle<kAnyRegressors, V> design;  // with the rows of a ridge and of constraints under it

 private:
  using Vector = std::vector<V>;

  void prepare(const Restrictions& restrictions);
  void begin_round(const V* z);
  void drop(int column, MaskOf<V> dropped);
  MaskOf<V> walk(MaskOf<V> moving);
  void find_determined();
  V find_pulls(const V* z);
  void pull_along(const Vector& residuals);
  void snap();

  const Restrictions* given_ = nullptr;
  int columns_;
  Constraints<kAnyRegressors, V> constraints_;
  UnitTriangle<kAnyRegressors, V> free_;  // without the columns that are held
  Turns<kAnyRegressors, V> turns_;
  Projection<kAnyRegressors, V, V> projection_;
  OrthogonalRows<kAnyRegressors, V> pattern_;
  std::vector<Rotation<V>> rotations_;
  Vector reach_;  // each slope's largest entry in the constraints, once those are of one length
  Vector norms_;
  Vector anchors_;  // the weight of a row that ties a dependent slope to its last value, or 0
  Vector held_;     // -1 at the lower bound, 1 at the upper, else 0
  Vector share_;    // 1 for a free slope that the constraints and the held ones determine
  Vector z_, slopes_, before_, best_, residuals_, pulls_;
};

}  // namespace lw
