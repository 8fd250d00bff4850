#include "ols/rows/powers.hpp"

namespace lw::ols {
namespace {

// Brings `size` to between 1 and 2, if float64 has such a power of two.
double scale_for(double size) {
  return size > 0 ? std::ldexp(1.0, -std::clamp(std::ilogb(size), -1000, 1000)) : 1;
}

}  // namespace

Shift Shift::of(const Lanes* x, const Lanes* weights, Index packs) {
  Lanes size = 0.0, heaviest = 0.0;
  for (Index i = 0; i < packs; ++i) {
    size = max(size, abs(x[i]));
    heaviest = max(heaviest, weights[i]);
  }
  const double unit = scale_for(largest(size)), per_weight = scale_for(largest(heaviest));
  Lanes total = 0.0, total_weight = 0.0, reach = 0.0;
  for (Index i = 0; i < packs; ++i) {
    total = fma(weights[i] * per_weight, x[i] * unit, total);
    total_weight += weights[i] * per_weight;
  }
  const double mean = sum(total_weight) > 0 ? sum(total) / sum(total_weight) : 0;
  for (Index i = 0; i < packs; ++i) {
    reach = max(reach, only(weights[i] > 0.0, abs(x[i] * unit - mean)));
  }
  const double scale = std::min(unit * scale_for(largest(reach)), 0x1p1000);
  return {scale, mean * (scale / unit)};
}

// Horner's scheme, once for each coefficient.
void Shift::expand(std::vector<DoubleDouble<double>>& coefficients) const {
  const int degree = int(coefficients.size()) - 1;
  for (int done = 0; done < degree; ++done) {
    for (int j = degree - 1; j >= done; --j) {
      coefficients[j] += -offset * coefficients[j + 1];
      coefficients[j] = normalised(coefficients[j]);
    }
  }
}

std::vector<double> binomial_triangle(int size, double step) {
  std::vector<double> entries(size * size, 0.0);
  entries[0] = 1;
  for (int j = 1; j < size; ++j) {
    for (int k = 0; k <= j; ++k) {
      const double raised = k > 0 ? entries[(k - 1) * size + j - 1] : 0;
      entries[k * size + j] = raised + step * entries[k * size + j - 1];
    }
  }
  return entries;
}

}  // namespace lw::ols
