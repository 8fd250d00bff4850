// Numbers of about 32 digits, as the unevaluated sum of two doubles or of two Lanes.
#pragma once

#include "simd/lanes.hpp"

namespace lw {

template <class V>
struct DoubleDouble {
  V high = 0.0, low = 0.0;

  V value() const { return high + low; }
  // The same, also where splitting a product near float64's limit has made the low part NaN.
  V rounded() const { return select(is_finite(low), value(), high); }
};

// Knuth's two-sum.
template <class V>
inline DoubleDouble<V> exact_sum(const V& a, const V& b) {
  const V sum = a + b, from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

template <class V>
inline DoubleDouble<V> exact_product(const V& a, const V& b) {
  const V product = a * b;
  if constexpr (kFusesProducts) {
    return {product, fma(a, b, -product)};
  } else {
    // Dekker: halves of 26 bits multiply exactly.
    const auto split = [](const V& whole) {
      const V scaled = whole * (0x1p27 + 1), high = scaled - (scaled - whole);
      return DoubleDouble<V>{high, whole - high};
    };
    const auto [a1, a2] = split(a);
    const auto [b1, b2] = split(b);
    return {product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2};
  }
}

// The sum is not renormalised, which is accurate enough for dot products (Ogita, Rump and Oishi).
template <class V>
inline void operator+=(DoubleDouble<V>& total, const DoubleDouble<V>& term) {
  const DoubleDouble<V> sum = exact_sum(total.high, term.high);
  total = {sum.high, total.low + (sum.low + term.low)};
}

template <class V>
inline DoubleDouble<V> operator*(const V& a, const DoubleDouble<V>& b) {
  const DoubleDouble<V> product = exact_product(a, b.high);
  return {product.high, fma(a, b.low, product.low)};
}

// total += a * b. A fused multiply-add finds at once what the product and its sum rounded away.
template <class V>
inline void add_product(DoubleDouble<V>& total, const V& a, const V& b) {
  if constexpr (!kFusesProducts) return total += exact_product(a, b);
  const V sum = total.high + a * b, negated_share = total.high - sum;
  const V lost = (total.high - (sum + negated_share)) + fma(a, b, negated_share);
  total = {sum, total.low + lost};
}

template <class V>
inline void add_product(DoubleDouble<V>& total, const V& a, const DoubleDouble<V>& b) {
  add_product(total, a, b.high);
  total.low = fma(a, b.low, total.low);
}

template <class V>
inline DoubleDouble<V> operator*(const DoubleDouble<V>& a, const DoubleDouble<V>& b) {
  const DoubleDouble<V> product = a.high * b;
  return {product.high, fma(a.low, b.high, product.low)};
}

template <class V>
inline DoubleDouble<V> select(const MaskOf<V>& mask, const DoubleDouble<V>& a,
                              const DoubleDouble<V>& b) {
  return {select(mask, a.high, b.high), select(mask, a.low, b.low)};
}

template <class V>
inline DoubleDouble<V> normalised(const DoubleDouble<V>& a) {
  return exact_sum(a.high, a.low);
}

}  // namespace lw
