// The last stage: the results of a fit that do not belong to a row.
#pragma once

#include "ols/report/covariance.hpp"
#include "ols/report/prediction.hpp"
#include "ols/report/residual_sums.hpp"

namespace lw::ols {

// What targets with one factorisation share, once it has been found.
struct SharedResults {
  std::vector<double> leverage;  // by row of the sample
  std::optional<Covariance> classical;
  int y_exponent = 0;  // that that is for
  Index null_start = 0;
};

struct Destination {
  const Outputs& outputs;
  Index offset;      // in each plane
  NullTable* nulls;  // where kNullStart points, or absent

  void operator()(Field field, Index plane, double value) const {
    // A count is carried in a double's bits.
    if (outputs.wants(field))
      std::memcpy(outputs.plane(field, plane) + offset, &value, sizeof value);
  }
};

// `sums` are from pass_over_residuals. It may take further passes, after which the residuals that
// the rows keep are no longer this fit's.
void report(const Fit& fit, const ResidualSums<double>& sums, const SumScores& sum_scores,
            SharedResults& shared, const Destination& put);

// Slopes that make a level of y so far over its deviation are rounded on that scale, and their
// differences lose over two digits.
template <class C>
MaskOf<C> has_high_level(const C& y_norm, const C& total_squares) {
  constexpr double kHighLevel = 100;
  return y_norm > kHighLevel * sqrt(total_squares);
}

}  // namespace lw::ols
