// The rows of several small fits, each with its own in a lane.
#pragma once

#include "ols/lanes/lane_design.hpp"

namespace lw::ols {

// They are one strand. A row's X is zeroed only where it is not finite, and the ones with it. So
// targets share their X whatever their gaps are.
template <class V>
class OwnRows : public LaneRows<V, V> {
 public:
  OwnRows(const Panel& panel, bool intercept) : panel_(panel), intercept_(intercept) {}

  // Returns whether the weighted design is that of the seats before.
  bool load(std::span<const Seat> seats);

 private:
  enum { kGivenY, kGivenWeights, kY, kWeights, kRoots, kFirstColumn };

  V* vector(Index index) const { return reinterpret_cast<V*>(memory_.data()) + index * stride_; }
  void load_design(std::span<const Seat> seats);
  bool find_weights(bool compares);
  void survey();

  const Panel& panel_;
  bool intercept_;
  Buffer memory_;
  Index rows_ = 0, stride_ = 0;
  Index shared_group_ = -1;  // whose design is in all lanes
};

}  // namespace lw::ols
