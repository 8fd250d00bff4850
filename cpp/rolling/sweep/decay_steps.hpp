// The decay from each row to the next.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "model/ticks.hpp"

namespace lw {

class DecaySteps {
 public:
  struct Step {
    std::uint64_t ticks = 0;
    double age = 0, factor = 1;
  };

  explicit DecaySteps(double halflife) : halflife_(halflife) {}

  // Most clocks have few distinct steps, such as a day and a weekend, so it remembers some.
  const Step& over(std::uint64_t ticks) {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    Step& known = known_[ticks * kGoldenRatio >> (64 - kPlaceBits)];
    if (known.ticks != ticks) [[unlikely]]
      known = {ticks, double(ticks), std::exp2(-double(ticks) / halflife_)};
    return known;
  }

  // Calls put(position, the step to it) from `begin` to before `end`. A group's first row gets a
  // meaningless step, which only ever ages an empty factor.
  void for_each(Ticks clock, Index begin, Index end, auto put) {
    clock.with_type([&](const auto* ticks) {
      for (Index position = begin; position < end; ++position)
        put(position,
            over(ticks_between(ticks[std::max<Index>(0, position - 1)], ticks[position])));
    });
  }

 private:
  static constexpr int kPlaceBits = 6;

  double halflife_;
  std::array<Step, 1 << kPlaceBits> known_{};
};

}  // namespace lw
