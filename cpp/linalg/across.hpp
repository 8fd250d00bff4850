// Dense algorithms fill the lanes in one of two ways. Each is written once, on two types: V for a
// pack of a column, and C for a coefficient.
//
//     V       C       A pack holds
//     Lanes   double  consecutive rows of one problem
//     Lanes   Lanes   one row of several problems
//     double  double  one row of one problem, which gets the bits that it would in a lane
#pragma once

#include "base/double_double.hpp"

namespace lw {

// The total of each problem, from a sum of packs.
template <class C, class V>
C across(const V& sums) {
  if constexpr (std::is_same_v<C, V>) {
    return sums;
  } else {
    return sum(sums);
  }
}

template <class C, class V>
DoubleDouble<C> across(const DoubleDouble<V>& sums) {
  if constexpr (std::is_same_v<C, V>) {
    return sums;
  } else {
    DoubleDouble<double> total;
    for (int lane = 0; lane < kLanes; ++lane) total += {sums.high[lane], sums.low[lane]};
    return total;
  }
}

}  // namespace lw
