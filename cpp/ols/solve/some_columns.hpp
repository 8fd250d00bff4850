// A fit within bounds on only some regressors, once the other slopes are known to be held at 0.
#pragma once

#include "ols/rows/scaled_rows.hpp"
#include "ols/solve/refinement.hpp"

namespace lw::ols {

// Their columns count as those of all the rows do.
struct FitOfSome {
  Solution solution;
  std::vector<int> kept;
  Inverse<double> inverse;
  double kept_condition;
  bool is_unique;
};

// The rows must be held, and have no fixed effects. `regressors` ascend. Gives nothing if those
// have no such fit.
std::optional<FitOfSome> fit_some_columns(const ScaledRows& rows, std::span<const int> regressors);

}  // namespace lw::ols
