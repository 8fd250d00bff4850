#pragma once

#include "model/options.hpp"
#include "model/outputs.hpp"
#include "rolling/forecast.hpp"
#include "rolling/stretch.hpp"

namespace lw {

// The options, and what else decides the form of a factor.
struct Model : Options {
  Model(const Options& options, int regressors, double halflife, Index window, FieldSet fields,
        bool with_weights)
      : Options(options),
        regressors(regressors),
        halflife(halflife),
        window(window),
        fields(fields),
        with_weights(with_weights),
        with_sse(fields & fields_with(kNeedsSse)),
        with_statistics(has_statistics(fields) || (x_origin != 0 && (fields & only_field(kAlpha)))),
        is_robust(is_sandwich(cov) && (fields & fields_with(kByCov))),
        least_rows(fewest_rows(regressors)) {
    min_obs = max(min_obs, least_rows);
    for (Index i = 0; window_weights && i < window; ++i) {
      if (window_weights[i] > 0) least_window_weight = min(least_window_weight, window_weights[i]);
    }
  }

  int regressors = 0;
  double halflife = 0;  // in clock ticks; 0 for no decay
  Index window = 0;     // in rows; 0 if it expands or has a duration
  bool expands = false;
  FieldSet fields = 0;
  bool with_weights = false, with_sse = false, with_statistics = false, is_robust = false;
  Forecast::Kind forecast = Forecast::kNone;
  double least_rows = 1;           // whatever `min_obs` says
  double least_window_weight = 1;  // of those above 0

  bool wants(auto... any) const { return fields & only_fields(any...); }
  bool knows_noise() const { return cov == CovarianceKind::kKnown; }
  bool is_by_leverage() const {
    return is_robust && (cov == CovarianceKind::kHc2 || cov == CovarianceKind::kHc3);
  }
  bool decays() const { return halflife > 0; }
  // Whether a row counts for more in some windows than in others.
  bool has_relevance() const { return decays() || window_weights; }
  // Whether each window takes a pass over its rows.
  bool reads_residuals() const { return is_robust || wants(kResidSkew); }
  bool reads_windows() const { return reads_residuals() || window_weights; }
  // Whether the results depend on a constant that the regressors may span; see centring.cpp.
  bool seeks_constant() const { return !intercept && wants(kR2, kR2Adj, kCorr, kConstant); }
  // Of the stretch of a head that has so many rows before it.
  Index stretch_rows(Index rows_before) const {
    return expands ? expanding_stretch_rows(rows_before, regressors) : kFoldRows;
  }
  // A window whose newest usable row is older than this has too few rows.
  double longest_idle() const { return decays() ? 10 * halflife : kInfinity; }
};

}  // namespace lw
