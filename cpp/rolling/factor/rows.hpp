// Rows of a tile (some neighbouring targets), in the form that kernels read.
#pragma once

#include <array>

#include "simd/lanes.hpp"

namespace lw {

// How much a row counts in a window, by decay and `window_weights`, and how many ticks old it is
// there.
struct Relevance {
  Lanes factor, age;

  static Relevance of_newest_row() { return {1.0, 0.0}; }
  // After one more `step` of time, which is the relevance that this leaves to the newest row.
  Relevance older_by(const Relevance& step) const { return {factor * step.factor, age + step.age}; }
};

// An unusable design has weight 0. A missing y is NaN. An out-of-range row has an infinite y, which
// gives kOutOfRange to the fits that hold it, and to no others.
struct Row {
  const double* y = nullptr;         // in whole packs, at any alignment
  const Lanes* design = nullptr;     // the weight, then the regressors
  Index design_stride = 0;           // from pack to pack; 0 where they share one
  const Relevance* decay = nullptr;  // of the row before, at the time of this one
  bool is_extreme = false;  // whether it may hold a value so far from 1 that a weight can underflow

  Lanes y_of(Index pack) const { return Lanes::load(y + pack * kLanes); }
  const Lanes* design_of(Index pack) const { return design + pack * design_stride; }
};

// Rows at equal steps.
struct Rows {
  Row first;
  Index y_step = 0, design_step = 0, decay_step = 0;

  Row operator[](Index i) const {
    return {first.y + i * y_step, first.design + i * design_step, first.design_stride,
            first.decay + i * decay_step, first.is_extreme};
  }
  Rows from(Index i) const { return {(*this)[i], y_step, design_step, decay_step}; }
  Rows backwards_from(Index i) const { return {(*this)[i], -y_step, -design_step, -decay_step}; }
};

// The sizes of some values, leaving out 0 and NaN.
class Sizes {
 public:
  void add(LanesRef value) {
    const Lanes size = abs(value);
    least_ = min(just_below(size), least_);
    most_ = max(size, most_);
  }
  void add(const Sizes& other) {
    least_ = min(other.least_, least_);
    most_ = max(other.most_, most_);
  }
  bool are_within(double low, double high) const {
    return low <= 1 && high >= 1 && !any(least_ < low || most_ > high);  // 1 is the intercept's
  }
  // As far from 1 as any of them, on either side.
  double least() const { return min(smallest(least_), 1.0); }
  double most() const { return max(largest(most_), 1.0); }
  LanesRef least_of_lanes() const { return least_; }
  LanesRef most_of_lanes() const { return most_; }

 private:
  Lanes least_ = kInfinity, most_ = 0.0;
};

// For each lane, a number of rows counted back from the edge of a block.
using Depths = std::array<Index, kLanes>;

inline Depths same_depth(Index depth) {
  Depths depths;
  depths.fill(depth);
  return depths;
}

class RowSource {
 public:
  // `count` rows in time order, which last until the next call. A negative start is in the head.
  virtual Rows rows(const Depths& starts, Index count) = 0;
  // The same for rows that many windows will read.
  virtual Rows window_rows(Index start, Index count) = 0;

 protected:
  ~RowSource() = default;
};

}  // namespace lw
