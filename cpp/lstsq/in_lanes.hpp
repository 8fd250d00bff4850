// Small systems of one shape that is not wide, one in each lane. They take LeastSquares' way where
// the rank is clearly full. No lane changes a bit of another.
#pragma once

#include <array>

#include "linalg/values_in_lanes.hpp"
#include "lstsq/lstsq.hpp"

namespace lw {

class LeastSquaresInLanes {
 public:
  using Systems = std::array<System, kLanes>;

  explicit LeastSquaresInLanes(double rcond) : rcond_(rcond) {}

  // Each returns the lanes that it has done. LeastSquares must take the others.
  Mask solve(const Systems& systems, const std::array<Solution, kLanes>& solutions);
  Mask solve(const Systems& systems, const std::array<InverseView, kLanes>& inverses);

 private:
  void factor(const Systems& systems, bool keeps_q);
  Lanes squares_of_triangle() const;
  Mask inverts_clearly(const System& shape);

  double rcond_;
  BasicTriangle<Lanes> triangle_;
  ValuesInLanes values_;
  std::vector<Lanes> inverse_, x_;
  Buffer roots_;  // of the weights
};

}  // namespace lw
