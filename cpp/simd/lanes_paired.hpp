// Lanes in two registers, of AVX2, SSE2 or NEON.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "simd/numbers.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace lw {

namespace simd {

#if defined(__AVX2__)
inline constexpr int kWidth = 4;
#else
inline constexpr int kWidth = 2;
#endif

typedef double Vector __attribute__((vector_size(8 * kWidth)));
// `auto` would drop the alignment, so pointers to this must spell it out.
typedef double Unaligned __attribute__((vector_size(8 * kWidth), aligned(1)));
using Bits = decltype(Vector{} < Vector{});

#if defined(__AVX2__)
inline constexpr bool kFused = true;
inline Vector fma(Vector a, Vector b, Vector c) { return _mm256_fmadd_pd(a, b, c); }
inline Vector fnma(Vector a, Vector b, Vector c) { return _mm256_fnmadd_pd(a, b, c); }
inline Vector sqrt(Vector a) { return _mm256_sqrt_pd(a); }
inline Vector max(Vector a, Vector b) { return _mm256_max_pd(a, b); }
inline Vector min(Vector a, Vector b) { return _mm256_min_pd(a, b); }
inline bool any(Bits mask) { return _mm256_movemask_pd(Vector(mask)) != 0; }
inline Vector select(Bits mask, Vector a, Vector b) { return _mm256_blendv_pd(b, a, Vector(mask)); }
inline Vector unless(Bits mask, Vector a) { return _mm256_andnot_pd(Vector(mask), a); }
#else
#if defined(__aarch64__)
inline constexpr bool kFused = true;
inline Vector fma(Vector a, Vector b, Vector c) { return vfmaq_f64(c, a, b); }
#else
inline constexpr bool kFused = false;
inline Vector fma(Vector a, Vector b, Vector c) { return a * b + c; }
#endif
inline Vector fnma(Vector a, Vector b, Vector c) { return fma(-a, b, c); }
inline Vector sqrt(Vector a) { return Vector{std::sqrt(a[0]), std::sqrt(a[1])}; }
inline Vector max(Vector a, Vector b) { return a > b ? a : b; }
inline Vector min(Vector a, Vector b) { return a < b ? a : b; }
inline Vector select(Bits mask, Vector a, Vector b) {
  return Vector((mask & Bits(a)) | (~mask & Bits(b)));
}
inline Vector unless(Bits mask, Vector a) { return Vector(~mask & Bits(a)); }
#endif

#if defined(__x86_64__) && !defined(__AVX2__)
// Where GCC knows that a mask came from an operator, it takes SSE2's lanes apart to apply it.
inline Bits less(Vector a, Vector b) { return Bits(_mm_cmplt_pd(a, b)); }
inline Bits equal(Vector a, Vector b) { return Bits(_mm_cmpeq_pd(a, b)); }
inline Bits unequal(Vector a, Vector b) { return Bits(_mm_cmpneq_pd(a, b)); }
inline bool any(Bits mask) { return _mm_movemask_pd(Vector(mask)) != 0; }
#else
inline Bits less(Vector a, Vector b) { return a < b; }
inline Bits equal(Vector a, Vector b) { return a == b; }
inline Bits unequal(Vector a, Vector b) { return a != b; }
#if !defined(__AVX2__)
inline bool any(Bits mask) { return (mask[0] | mask[1]) != 0; }
#endif
#endif

inline Vector abs(Vector a) { return Vector(Bits(a) & std::numeric_limits<std::int64_t>::max()); }

template <class Read>
inline Vector build(Read read, int first) {
#if defined(__AVX2__)
  return Vector{read(first), read(first + 1), read(first + 2), read(first + 3)};
#else
  return Vector{read(first), read(first + 1)};
#endif
}

}  // namespace simd

// Two registers advance together, so that one fills the other's wait for a division.
inline constexpr int kLanes = 2 * simd::kWidth, kPacksInRegisters = 8;
inline constexpr bool kFusesProducts = simd::kFused;

struct Mask {
  simd::Bits low, high;

  bool operator[](int lane) const {
    return (lane < simd::kWidth ? low[lane] : high[lane - simd::kWidth]) != 0;
  }
};

struct alignas(8 * kLanes) Lanes {
  simd::Vector low, high;

  Lanes() = default;
  Lanes(simd::Vector first, simd::Vector second) : low(first), high(second) {}
  Lanes(double value) : low(value - simd::Vector{}), high(low) {}
  // Copied by register: compilers may otherwise copy a struct in slower, narrower pieces.
  Lanes(const Lanes& other) : low(other.low), high(other.high) {}
  Lanes& operator=(const Lanes& other) {
    low = other.low;
    high = other.high;
    return *this;
  }

  template <class Read>
  static Lanes build(Read read) {
    return {simd::build(read, 0), simd::build(read, simd::kWidth)};
  }
  static Lanes load(const void* from) {
    const simd::Unaligned* halves = static_cast<const simd::Unaligned*>(from);
    return {halves[0], halves[1]};
  }
  void store(double* to) const {
    simd::Unaligned* halves = reinterpret_cast<simd::Unaligned*>(to);
    halves[0] = low;
    halves[1] = high;
  }

  // To an aligned address, without reading its cache line first. finish_streaming() must follow.
  void stream(double* to) const {
#if defined(__AVX2__)
    _mm256_stream_pd(to, low);
    _mm256_stream_pd(to + simd::kWidth, high);
#else
    store(to);
#endif
  }

  // `count` is at least 1 and less than kLanes.
  void store_first(Index count, double* to) const {
#if defined(__AVX2__)
    const simd::Bits lane = {0, 1, 2, 3};
    _mm256_maskstore_pd(to, __m256i(lane < count), low);
    _mm256_maskstore_pd(to + simd::kWidth, __m256i(lane + simd::kWidth < count), high);
#else
    to[0] = low[0];
    if (count > 1) to[1] = low[1];
    if (count > 2) to[2] = high[0];
#endif
  }

  double& operator[](Index lane) { return reinterpret_cast<double*>(this)[lane]; }
  double operator[](Index lane) const { return reinterpret_cast<const double*>(this)[lane]; }
};

using LanesRef = const Lanes&;

inline Lanes operator+(LanesRef a, LanesRef b) { return {a.low + b.low, a.high + b.high}; }
inline Lanes operator-(LanesRef a, LanesRef b) { return {a.low - b.low, a.high - b.high}; }
inline Lanes operator*(LanesRef a, LanesRef b) { return {a.low * b.low, a.high * b.high}; }
inline Lanes operator/(LanesRef a, LanesRef b) { return {a.low / b.low, a.high / b.high}; }
inline Lanes operator-(LanesRef a) { return {-a.low, -a.high}; }

inline Mask operator<(LanesRef a, LanesRef b) {
  return {simd::less(a.low, b.low), simd::less(a.high, b.high)};
}
inline Mask operator==(LanesRef a, LanesRef b) {
  return {simd::equal(a.low, b.low), simd::equal(a.high, b.high)};
}
inline Mask operator!=(LanesRef a, LanesRef b) {
  return {simd::unequal(a.low, b.low), simd::unequal(a.high, b.high)};
}
inline Mask operator&&(const Mask& a, const Mask& b) { return {a.low & b.low, a.high & b.high}; }
inline Mask operator||(const Mask& a, const Mask& b) { return {a.low | b.low, a.high | b.high}; }
inline Mask operator!(const Mask& a) { return {~a.low, ~a.high}; }

inline bool any(const Mask& mask) { return simd::any(mask.low | mask.high); }

inline Lanes select(const Mask& mask, LanesRef a, LanesRef b) {
  return {simd::select(mask.low, a.low, b.low), simd::select(mask.high, a.high, b.high)};
}

// select(mask, a, 0), in one cheap instruction.
inline Lanes only(const Mask& mask, LanesRef a) {
  return {simd::Vector(mask.low & simd::Bits(a.low)), simd::Vector(mask.high & simd::Bits(a.high))};
}

// select(mask, 0, a)
inline Lanes unless(const Mask& mask, LanesRef a) {
  return {simd::unless(mask.low, a.low), simd::unless(mask.high, a.high)};
}

// a·b + c
inline Lanes fma(LanesRef a, LanesRef b, LanesRef c) {
  return {simd::fma(a.low, b.low, c.low), simd::fma(a.high, b.high, c.high)};
}
// c - a·b
inline Lanes fnma(LanesRef a, LanesRef b, LanesRef c) {
  return {simd::fnma(a.low, b.low, c.low), simd::fnma(a.high, b.high, c.high)};
}

inline Lanes sqrt(LanesRef a) { return {simd::sqrt(a.low), simd::sqrt(a.high)}; }
inline Lanes abs(LanesRef a) { return {simd::abs(a.low), simd::abs(a.high)}; }

// Both give b where either is NaN.
inline Lanes max(LanesRef a, LanesRef b) {
  return {simd::max(a.low, b.low), simd::max(a.high, b.high)};
}
inline Lanes min(LanesRef a, LanesRef b) {
  return {simd::min(a.low, b.low), simd::min(a.high, b.high)};
}

inline double sum(LanesRef a) {
  const simd::Vector both = a.low + a.high;
#if defined(__AVX2__)
  return (both[0] + both[2]) + (both[1] + both[3]);
#else
  return both[0] + both[1];
#endif
}

inline Lanes and_bits(LanesRef a, LanesRef b) {
  return only({simd::Bits(a.low), simd::Bits(a.high)}, b);
}
inline Lanes xor_bits(LanesRef a, LanesRef b) {
  return {simd::Vector(simd::Bits(a.low) ^ simd::Bits(b.low)),
          simd::Vector(simd::Bits(a.high) ^ simd::Bits(b.high))};
}

// The next double below a positive one, and NaN for 0 or a quiet NaN.
inline Lanes just_below(LanesRef a) {
  return {simd::Vector(simd::Bits(a.low) - 1), simd::Vector(simd::Bits(a.high) - 1)};
}

// Small whole numbers as bytes, the first lane lowest.
inline std::uint64_t to_bytes(LanesRef codes) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t bytes = 0;
  if (!any(codes != 0.0)) return bytes;
#if defined(__AVX2__)
  const __m128i words =
      _mm_packs_epi32(_mm256_cvttpd_epi32(codes.low), _mm256_cvttpd_epi32(codes.high));
  bytes = _mm_cvtsi128_si64(_mm_packs_epi16(words, words));
#else
  for (int lane = 0; lane < kLanes; ++lane) bytes |= std::uint64_t(codes[lane]) << (8 * lane);
#endif
  return bytes;
}

}  // namespace lw
