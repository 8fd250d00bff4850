// The settings of a fit, under the names that Python's `Options` gives them.
#pragma once

#include <optional>

#include "support/numbers.hpp"

namespace lw {

enum class Method { kAuto, kQr, kSvd };
enum class CovarianceKind { kClassical, kHc0, kHc1, kHc2, kHc3, kHac };

struct Options {
  bool intercept = true;
  double min_obs = 1;
  CovarianceKind cov = CovarianceKind::kClassical;
  Index hac_lags = 0;
  Method method = Method::kAuto;
  bool min_norm = false;                   // singular="min_norm"
  const double* window_weights = nullptr;  // one for each row of the window, or absent
  // For rolling fits: report kSingular where the regressors span a constant or y does not vary, and
  // r2 only there. That r2 is also the one of the model without the intercept.
  bool centres_r2 = false;
  std::optional<int> degree;  // for `ols`: the regressors are these powers of x's one column
};

}  // namespace lw
