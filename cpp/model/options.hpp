// The settings of a fit, under the names that Python's `Options` gives them.
#pragma once

#include <memory>
#include <optional>

#include "linalg/method.hpp"
#include "linalg/precision.hpp"
#include "restricted/restrictions.hpp"

namespace lw {

enum class CovarianceKind { kClassical, kHc0, kHc1, kHc2, kHc3, kHac, kCluster, kKnown };

// Whether it is measured from each row's residual.
inline bool is_sandwich(CovarianceKind kind) {
  return kind != CovarianceKind::kClassical && kind != CovarianceKind::kKnown;
}

// Whether it sums the scores of several rows: of a cluster, or of a run of times.
inline bool is_by_cluster(CovarianceKind kind) {
  return kind == CovarianceKind::kCluster || kind == CovarianceKind::kHac;
}

// What a single fit reports of dependent columns.
enum class Singular { kNan, kMinNorm, kDrop };

struct Options {
  bool intercept = true;
  double min_obs = 1;
  CovarianceKind cov = CovarianceKind::kClassical;
  Index hac_lags = 0;
  Method method = Method::kAuto;
  Singular singular = Singular::kNan;
  const double* window_weights = nullptr;  // one for each row of the window, or absent
  std::optional<int> degree;  // for `ols`: the regressors are these powers of x's one column
  // Dates as the one regressor are measured from this day. The reported intercept belongs to day 0.
  double x_origin = 0;
  Precision precision;
  // Absent, or one for all groups, or one for each.
  std::shared_ptr<const std::vector<Restrictions>> restrictions;
  // Then bounds may identify coefficients, and a wide ridge has a solver of its own. A window that
  // is refitted has neither, so that it agrees with the rolling kernel.
  bool is_single_fit = false;

  const Restrictions* restrictions_of(Index group) const {
    return restrictions ? &(*restrictions)[restrictions->size() == 1 ? 0 : group] : nullptr;
  }
  // That a fit needs, whatever `min_obs` says.
  int fewest_rows(int regressors, Index group = 0) const {
    if (is_single_fit && restrictions && restrictions_of(group)->has_bounds()) return 1;
    const int spared = restrictions ? restrictions_of(group)->spared_rows() : 0;
    return std::max(1, regressors + intercept - spared);
  }
};

}  // namespace lw
