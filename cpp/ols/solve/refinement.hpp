// The third stage: one target's solution, to the digits that float64 input allows.
#pragma once

#include "ols/factor/factorisation.hpp"
#include "ols/solve/steps.hpp"

namespace lw::ols {

struct Solution : Refined<double> {
  // The column of each coefficient. The kept ones come first, and any others did not move.
  std::vector<int> columns;
  Level<double> level;
  // Whether the residuals are orthogonal to the fitted values. Under restrictions they are not.
  bool is_projection = true;
};

// Where refinement leaves a coefficient in doubt, the fit is made again by rotations. Under
// constraints their multipliers are refined too, so that the gradient still tends to zero.
Solution refine(const RowPasses& rows, const Factorisation& qr);

// The same from the columns, the coefficients and the level of a guess, without constraints. A
// column may come twice.
Solution refine_from(const RowPasses& rows, const Factorisation& qr, Solution guess);

// Whether the coefficients, clipped to their bounds, give another fit than the `solved` ones.
bool strays_from_bounds(const RowPasses& rows, const Factorisation& qr, std::span<const double> low,
                        std::span<const double> high, const Solution& fit,
                        const std::vector<DoubleDouble<double>>& solved);

// Finds the residuals of the coefficients as they are.
void measure_as_is(const RowPasses& rows, Solution& fit);

}  // namespace lw::ols
