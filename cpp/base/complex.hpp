// Complex numbers whose parts are doubles or Lanes, with just the arithmetic of a reflection. Each
// operation has a real form too, so that an algorithm is written once for both.
#pragma once

#include "simd/lanes.hpp"

namespace lw {

template <class V>
struct Complex {
  V real = 0.0, imag = 0.0;
};

template <class V>
V conjugate(const V& a) {
  return a;
}
template <class V>
Complex<V> conjugate(const Complex<V>& a) {
  return {a.real, -a.imag};
}

// total + |a|²
template <class V>
V add_square(const V& a, const V& total) {
  return fma(a, a, total);
}
template <class V>
V add_square(const Complex<V>& a, const V& total) {
  return fma(a.real, a.real, fma(a.imag, a.imag, total));
}

// a·b + c
template <class A, class V>
Complex<V> fma(const Complex<A>& a, const Complex<V>& b, const Complex<V>& c) {
  return {fma(V(a.real), b.real, fnma(V(a.imag), b.imag, c.real)),
          fma(V(a.real), b.imag, fma(V(a.imag), b.real, c.imag))};
}

template <class V>
Complex<V> operator+(const Complex<V>& a, const Complex<V>& b) {
  return {a.real + b.real, a.imag + b.imag};
}

template <class V>
Complex<V> operator*(const Complex<V>& a, const std::type_identity_t<V>& factor) {
  return {a.real * factor, a.imag * factor};
}

template <class V>
Complex<V> only(const MaskOf<V>& mask, const Complex<V>& a) {
  return {only(mask, a.real), only(mask, a.imag)};
}

}  // namespace lw
