// Rounding grows with the number of rows that a factor takes one by one. So a long run of rows is
// cut into *stretches*, each of which gets a factor of its own, and those are folded together.
//
// The cuts decide the bits of the results, so they depend on nothing but the model and the rows
// before.
#pragma once

#include <algorithm>
#include <bit>

#include "simd/numbers.hpp"

namespace lw {

// The length of each stretch of a window that does not expand.
inline constexpr Index kFoldRows = 8192;

// An expanding window has enough stretches to fill the lanes, whatever its length.
inline Index expanding_stretch_rows(Index rows_before, int regressors) {
  constexpr Index kStretchesPerDoubling = 32;
  // A fold costs as much as adding a few rows, or a third as many rows as there are regressors.
  constexpr Index kFewestRows = 128, kFewestRowsPerRegressor = 4;
  // Stretches a power of two apart would share their cache sets. This is one cache line.
  constexpr Index kSkew = 8;

  const Index wanted = std::max(
      {rows_before / kStretchesPerDoubling, kFewestRows, kFewestRowsPerRegressor * regressors});
  return std::min(Index(std::bit_floor(std::uint64_t(wanted))), kFoldRows) - kSkew;
}

}  // namespace lw
