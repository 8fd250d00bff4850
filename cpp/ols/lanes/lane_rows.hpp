// The rows of several small fits, one fit in each lane. V is Lanes, or a double for one fit alone.
#pragma once

#include "ols/rows/passes.hpp"

namespace lw::ols {

// The fit in one lane.
struct Seat {
  Sample sample;
  Index target = 0;
};

// Lanes beyond the seats repeat the last one. Shorter fits are padded with rows of weight 0.
//
// A row's X is zeroed only where it is not finite, and the ones with it. So targets share their X
// whatever their gaps are, and a row without y has minus its fitted value as its residual.
template <class V>
class LaneRows {
 public:
  LaneRows(const Panel& panel, bool intercept) : panel_(panel), intercept_(intercept) {}

  // Returns whether the weighted design is that of the seats before.
  bool load(std::span<const Seat> seats);

  // As it was given, and NaN in the padding.
  const V* given_y() const { return vector(kGivenY); }

  Block<V> whole;
  V nobs, heaviest, lightest;  // the last two are weights
  std::vector<V> origin;       // by column: the heaviest row, or zeros without an intercept
  V heaviest_row, heaviest_root, y_origin;

  // The entry of each lane's heaviest row.
  V at_heaviest(const V* column) const {
    V entries;
    for (int lane = 0; lane < kLanesOf<V>; ++lane)
      lane_of(entries, lane) = lane_of(column[Index(lane_of(heaviest_row, lane))], lane);
    return entries;
  }

 private:
  enum { kGivenY, kGivenWeights, kY, kWeights, kRoots, kFirstColumn };

  V* vector(Index index) const { return reinterpret_cast<V*>(memory_.data()) + index * stride_; }
  void copy(std::span<const Seat> seats, const Strided& from, V* to) const;
  void load_design(std::span<const Seat> seats);
  bool find_weights(bool compares);
  void survey();

  const Panel& panel_;
  bool intercept_;
  Buffer memory_;
  Index rows_ = 0, stride_ = 0;
  bool is_one_group_ = false;
  Index shared_group_ = -1;  // whose design is in all lanes
};

}  // namespace lw::ols
