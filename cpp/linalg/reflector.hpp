#pragma once

#include "base/complex.hpp"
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

  // The same, for a caller that needs what the reflection makes of `first` only up to its sign.
  static BasicReflector onto(C first, const C& later, C& size) {
    const BasicReflector reflector = onto(first, later);
    size = first;
    return reflector;
  }

 private:
  static double with_sign_of(double size, double other) { return std::copysign(size, other); }
  static Lanes with_sign_of(LanesRef size, LanesRef other) {
    return xor_bits(size, and_bits(-0.0, other));
  }
};

// I + scale·v·v*, which keeps the phase of the first entry.
template <class C>
struct BasicReflector<Complex<C>> {
  Complex<C> head;
  C scale = 0.0;

  static BasicReflector onto(const Complex<C>& first, const C& later, C& size) {
    const C squares = add_square(first, C(0.0));
    size = sqrt(squares);
    const MaskOf<C> has_phase = squares > kVanished;
    const C per_size = only(has_phase, 1.0 / size);
    const Complex<C> phase{select(has_phase, first.real * per_size, C(1.0)), first.imag * per_size};
    const BasicReflector<C> of_sizes = BasicReflector<C>::onto(size, later);
    return {phase * of_sizes.head, of_sizes.scale};
  }
};

using Reflector = BasicReflector<double>;

}  // namespace lw
