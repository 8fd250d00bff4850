// Rounding grows with the number of rows that a factor takes one by one. So a long run of rows is
// cut into *stretches*, each of which gets a factor of its own, and those are folded together.
//
// The cuts decide the bits of the results, so they depend on nothing but the number of rows before.
#pragma once

#include <algorithm>
#include <bit>

#include "simd/numbers.hpp"

namespace lw {

// The length of each stretch of a window that does not expand.
inline constexpr Index kFoldRows = 8192;

// Stretches a power of two apart would share their cache sets. This is one cache line.
inline constexpr Index kStretchSkew = 8;
// A fold costs about a tenth of so many rows.
inline constexpr Index kShortestStretch = 128 - kStretchSkew;

// An expanding window has so many, and more, that they fill the lanes whatever its length.
inline Index expanding_stretch_rows(Index rows_before) {
  constexpr Index kStretchesPerDoubling = 32;
  const auto share = Index(std::bit_floor(std::uint64_t(rows_before / kStretchesPerDoubling)));
  return std::clamp(share - kStretchSkew, kShortestStretch, kFoldRows - kStretchSkew);
}

}  // namespace lw
