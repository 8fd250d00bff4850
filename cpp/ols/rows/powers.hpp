// Polynomials are fitted and evaluated in u, a shifted and scaled x. Powers of calendar years are
// dependent to working precision, and those of u are not.
#pragma once

#include <vector>

#include "base/double_double.hpp"

namespace lw::ols {

// ldexp, at no cost for the usual exponent.
inline double times_power_of_two(double value, int exponent) {
  return exponent == 0 ? value : std::ldexp(value, exponent);
}

// u = x·scale - offset, exactly. The scale is a power of two.
struct Shift {
  double scale = 1, offset = 0;

  // Centres the weighted rows on their mean, within ±2. `x` is zero where the weight is.
  static Shift of(const Lanes* x, const Lanes* weights, Index packs);

  template <class V>
  DoubleDouble<V> operator()(const V& x) const {
    return exact_sum<V>(x * scale, -offset);
  }

  // Turns the coefficients of powers of u into those of x·scale.
  void expand(std::vector<DoubleDouble<double>>& coefficients) const;
};

// Row-major: entry (k, j) is the coefficient of v^k in (v + step)^j.
std::vector<double> binomial_triangle(int size, double step);

}  // namespace lw::ols
