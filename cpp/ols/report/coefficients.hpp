// A fit's coefficients and their errors as users see them: of the intercept at day 0 and of the
// powers of x, with NaN for what the data do not determine.
#pragma once

#include "ols/report/covariance.hpp"

namespace lw::ols {

struct Reported {
  std::vector<double> coefficients;  // by column
  std::vector<double> tested;        // the same, but NaN where a value is only a convention
  Covariance covariance;
};

// Takes the covariance of what was solved for, whose vectors are sized but need not be filled.
Reported as_reported(const Fit& fit, Covariance covariance);

// The intercept at day 0, where the one regressor counts from the day `x_origin`.
template <class C>
C intercept_at_zero(DoubleDouble<C> intercept, const DoubleDouble<C>& slope, double x_origin) {
  intercept += C(-x_origin) * slope;
  return intercept.value();
}

}  // namespace lw::ols
