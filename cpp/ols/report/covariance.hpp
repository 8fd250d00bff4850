// The covariance of a fit's coefficients.
#pragma once

#include "ols/report/scores.hpp"

namespace lw::ols {

// As sum_scores, wherever the rows are.
using SumScores = std::function<ScoreSums(const Readout<double>* readout)>;

// The robust covariance of some scores. See prediction.hpp for the floor and for what is
// unmeasured.
struct Meat {
  std::vector<double> matrix;
  std::vector<double> gross;  // its diagonal, with nothing taken off for a second key
  std::array<double, 3> cluster_counts{};
  bool has_clusters = false;  // whether it summed the scores of several rows
  double cluster_floor = 0;
  std::vector<double> unmeasured_rows;

  double floor() const;
};

Meat find_meat(const Fit& fit, ScoreSums sums, Index size);

// The errors of the reported coefficients, by column and in true units. The classical ones are for
// a noise of 1. A variance that the residuals cannot measure is NaN.
struct Covariance {
  std::vector<double> errors;
  std::vector<double> matrix;  // empty unless the `whole` was asked for
};

// `meat` is that in the orthonormal basis, or null for the classical covariance.
Covariance find_covariance(const Fit& fit, const Meat* meat, const SumScores& sum_scores,
                           bool whole);

// The pass that it takes where the meat would lose digits.
ScoreSums sum_scores_of_coefficients(const Fit& fit, const SumScores& sum_scores);

}  // namespace lw::ols
