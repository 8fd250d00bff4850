#include "ols/report/coefficients.hpp"

#include <numeric>

namespace lw::ols {
namespace {

// A polynomial is fitted in powers of u, and reported in powers of x. Its errors are classical.
void convert_to_raw_powers(const Fit& fit, Reported& reported) {
  const Transform& transform = fit.rows.transform;
  const Inverse<double>& inverse = fit.qr->inverse;
  const Index columns = fit.rows.columns, size = inverse.size;
  const Shift shift = fit.rows.raw_shift();
  std::vector<DoubleDouble<double>> expanded = fit.coefficients;
  shift.expand(expanded);

  // Row k of `mixing` gives coefficient k, and its product with G, that coefficient's noise.
  const std::vector<double> mixing = binomial_triangle(int(columns), -shift.offset);
  std::vector<double> noise(columns * size);
  for (int k = 0; k < columns; ++k) {
    const int exponent = k * std::ilogb(shift.scale);
    const auto entry = [&](int j) {
      return times_power_of_two(mixing[k * columns + j], -transform.exponents[j]);
    };
    const double nan_mask = fit.qr->rank.dependence.determines(entry) ? 0 : kNaN;
    double norm = nan_mask;
    for (Index b = 0; b < size; ++b) {
      double total = nan_mask;
      for (Index a = 0; a < size; ++a)
        total += entry(fit.qr->rank.kept[a]) * inverse.g[a * size + b];
      norm = std::hypot(norm, total);
      noise[k * size + b] = std::ldexp(total, transform.y_exponent + exponent);
    }
    reported.covariance.errors[k] = std::ldexp(norm, transform.y_exponent + exponent);
    const double coefficient = std::ldexp(expanded[k].high, exponent);
    reported.coefficients[k] = is_finite(coefficient) ? coefficient + nan_mask : kNaN;
  }
  std::vector<double>& matrix = reported.covariance.matrix;
  for (Index i = 0; i < std::ssize(matrix); ++i) {
    const double* const one = &noise[i / columns * size];
    matrix[i] = std::inner_product(one, one + size, &noise[i % columns * size], 0.0);
  }
}

// Whether the solutions of a singular fit disagree on that coefficient.
bool is_undetermined(const Fit& fit, int column) {
  if (column > 0 || fit.rows.options.x_origin == 0) return fit.qr->rank.dependence.involves(column);
  return fit.null_vector(0)[0] != 0;
}

void erase_error(Covariance& covariance, Index column) {
  const Index columns = std::ssize(covariance.errors);
  covariance.errors[column] = kNaN;
  for (Index i = 0; !covariance.matrix.empty() && i < columns; ++i)
    covariance.matrix[i * columns + column] = covariance.matrix[column * columns + i] = kNaN;
}

void mark_dependent(const Fit& fit, Reported& reported) {
  const Singular singular = fit.rows.options.singular;
  if (singular == Singular::kDrop) {
    for (const int j : fit.qr->rank.dependence.dropped) {
      reported.tested[j] = kNaN;
      erase_error(reported.covariance, j);
    }
    return;
  }
  for (int j = 0; j < fit.rows.columns; ++j) {
    if (!is_undetermined(fit, j)) continue;
    reported.tested[j] = kNaN;
    if (singular == Singular::kMinNorm) continue;
    reported.coefficients[j] = kNaN;
    erase_error(reported.covariance, j);
  }
}

}  // namespace

Reported as_reported(const Fit& fit, Covariance covariance) {
  const RowPasses& rows = fit.rows;
  Reported reported{std::vector<double>(rows.columns), {}, std::move(covariance)};
  std::vector<double>& values = reported.coefficients;
  for (int j = 0; j < rows.columns; ++j) values[j] = fit.coefficient(j);
  if (fit.exists() && rows.has_powers()) {
    convert_to_raw_powers(fit, reported);
  } else if (fit.exists() && rows.options.x_origin != 0) {
    values[0] = intercept_at_zero(fit.coefficients[0], fit.coefficients[1], rows.options.x_origin);
  }
  reported.tested = values;
  if (fit.status == kSingular && !rows.has_powers()) mark_dependent(fit, reported);
  if (fit.exists() && rows.absorbed) values[0] = 0;
  return reported;
}

}  // namespace lw::ols
