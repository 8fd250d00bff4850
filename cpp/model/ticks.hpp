#pragma once

#include <cstdint>

#include "simd/numbers.hpp"

namespace lw {

// A view of times, or of a clock, in 16, 32 or 64 bits. Polars stores dates in 32, and months fit
// in 16. A pass over a long table takes as long as its bytes do.
class Ticks {
 public:
  Ticks() = default;
  template <class Stored>
  Ticks(const Stored* data) : data_(data), bytes_(sizeof(Stored)) {}

  explicit operator bool() const { return data_ != nullptr; }

  // Returns body(pointer to the stored type), which keeps that choice out of inner loops.
  auto with_type(auto body) const {
    if (bytes_ == sizeof(Index)) return body(static_cast<const Index*>(data_));
    if (bytes_ == sizeof(std::int32_t)) return body(static_cast<const std::int32_t*>(data_));
    return body(static_cast<const std::int16_t*>(data_));
  }

  Index operator[](Index i) const {
    return with_type([i](const auto* ticks) { return Index(ticks[i]); });
  }

 private:
  const void* data_ = nullptr;
  int bytes_ = sizeof(Index);
};

// Unsigned, since times more than 292 years apart overflow in nanoseconds.
inline std::uint64_t ticks_between(Index earlier, Index later) {
  return std::uint64_t(later) - std::uint64_t(earlier);
}

}  // namespace lw
