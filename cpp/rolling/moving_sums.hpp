// For Newey-West errors. Summing the squares of every run of lags + 1 scores gives two rows
// Bartlett's weight, at a cost that does not grow with the lags.
#pragma once

#include "support/buffer.hpp"

namespace lw {

// A run's sum is the difference of two running totals, the earlier of which waits in a ring. Lags
// count usable rows, so each design has its own place in the ring.
template <class D>
class RingCursor {
 public:
  RingCursor(Index slots, Index columns) : step_(columns * kLanes), end_(slots * step_) {}

  // Returns the oldest total of a column, and in usable lanes puts `total` in its place.
  Lanes exchange(Lanes* ring, int column, LanesRef total, MaskOf<D> usable) const {
    const Lanes oldest = read(ring, column), kept = select(usable, total, oldest);
    double* const to = doubles(ring + column);
    if constexpr (kLanesOf<D> == 1) {
      kept.store(to + place_);
    } else {
      for (int lane = 0; lane < simd::kWidth; ++lane) {
        to[place_.low[lane] + lane] = kept.low[lane];
        to[place_.high[lane] + lane + simd::kWidth] = kept.high[lane];
      }
    }
    return oldest;
  }

  Lanes read(const Lanes* ring, int column) const {
    const double* const from = doubles(ring + column);
    if constexpr (kLanesOf<D> == 1) {
      return Lanes::load(from + place_);
    } else {
      const auto gather = [&](simd::Bits places, int first) {
        return simd::build([&](int lane) { return from[places[lane] + lane + first]; }, 0);
      };
      return {gather(place_.low, 0), gather(place_.high, simd::kWidth)};
    }
  }

  void advance(MaskOf<D> usable) {
    if constexpr (kLanesOf<D> == 1) {
      if (usable) place_ = place_ + step_ == end_ ? 0 : place_ + step_;
    } else {
      const auto next = [&](simd::Bits places, simd::Bits moves) {
        places += moves & step_;
        return places & (places < end_);
      };
      place_ = {next(place_.low, usable.low), next(place_.high, usable.high)};
    }
  }

 private:
  struct Places {
    simd::Bits low, high;
  };

  Index step_, end_;
  std::conditional_t<kLanesOf<D> == 1, Index, Places> place_{};  // in doubles
};

}  // namespace lw
