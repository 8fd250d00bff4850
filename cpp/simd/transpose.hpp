// From rows of float64 to columns, four of each at a time.
#pragma once

#include "simd/lanes.hpp"

namespace lw {

inline constexpr Index kTransposed = 4;

// Copies kTransposed neighbouring entries of each of `count` rows, which lie `row_bytes` apart at
// any alignment, to columns that lie `stride` apart.
inline void transpose_rows(const char* rows, Index row_bytes, Index count, double* to,
                           Index stride) {
  Index i = 0;
#if defined(__AVX2__)
  for (; i + kTransposed <= count; i += kTransposed) {
    const auto halves = [=](Index row, Index column) {
      const char* const first = rows + (i + row) * row_bytes + column * Index{sizeof(double)};
      __m128d upper, lower;
      std::memcpy(&upper, first, sizeof upper);
      std::memcpy(&lower, first + 2 * row_bytes, sizeof lower);
      return _mm256_set_m128d(lower, upper);
    };
    for (Index column = 0; column < kTransposed; column += 2) {
      const __m256d even = halves(0, column), odd = halves(1, column);
      _mm256_storeu_pd(to + column * stride + i, _mm256_unpacklo_pd(even, odd));
      _mm256_storeu_pd(to + (column + 1) * stride + i, _mm256_unpackhi_pd(even, odd));
    }
  }
#endif
  for (; i < count; ++i) {
    for (Index column = 0; column < kTransposed; ++column)
      std::memcpy(to + column * stride + i, rows + i * row_bytes + column * sizeof(double),
                  sizeof(double));
  }
}

}  // namespace lw
