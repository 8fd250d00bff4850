#pragma once

#include "base/tolerances.hpp"
#include "simd/lanes.hpp"

namespace lw {

// Householder's I + scale·v·v', where v is `head` followed by the entries that it clears.
// Callers scale their matrix to a norm near 1, so that a vector which has vanished may count as
// zero. C is a double, or Lanes with a reflection in each.
template <class C>
struct BasicReflector {
  C head = 0.0, scale = 0.0;

  // For a vector of `first`, and later entries whose squares sum to `later`. Leaves in `first`
  // what the reflection makes of it.
  static BasicReflector onto(C& first, const C& later) {
    const MaskOf<C> has_vanished = later < kVanished;
    const C norm = sqrt(fma(first, first, later));
    const C reflected = with_sign_of(norm, -first);
    const C head = first - reflected;
    first = select(has_vanished, first, reflected);
    return {unless(has_vanished, head), unless(has_vanished, 1.0 / (reflected * head))};
  }

 private:
  static double with_sign_of(double size, double other) { return std::copysign(size, other); }
  static Lanes with_sign_of(LanesRef size, LanesRef other) {
    return xor_bits(size, and_bits(-0.0, other));
  }
};

using Reflector = BasicReflector<double>;

}  // namespace lw
