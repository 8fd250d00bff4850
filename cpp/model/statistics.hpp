// The formula of each statistic, for every solver: on lanes of windows or on one dense fit.
#pragma once

#include "model/outputs.hpp"

namespace lw {

template <class D>
D per_degree(const D& df) {
  return select(df > 0.0, 1.0 / df, D(kNaN));
}

// A row of leverage 1 moves a coefficient if its noise is over this share of the coefficient's.
// `rounding` bounds the relative error of solving with the design.
template <class D>
D least_move_at_leverage_one(const D& rounding) {
  return min(rounding, D(1e-6));
}

// The condition number of ones and one regressor, each scaled to unit norm.
template <class D>
D condition_of_line(const D& mean, const D& variance) {
  return (abs(mean) + sqrt(fma(mean, mean, variance))) / sqrt(variance);
}

// See FitSums::only_slope. Rounding may take `r2` just below zero.
template <class V>
V correlation(const V& r2, const V& only_slope) {
  const V root = fma(only_slope, 0.0, sqrt(select(r2 > -1e-14, max(r2, V(0.0)), r2)));
  return select(only_slope < 0.0, -root, root);
}

// A solved fit. D is the type of what depends on the design alone, V of the rest.
template <class D, class V>
struct FitSums {
  D centred;  // 1 where `explained` is measured from the mean, and else 0
  D nobs;
  D effective_rows;
  D relevance_scale;  // makes the relevance factors sum to `effective_rows`
  D rank;
  D condition_number;
  V nan_mask;  // 0, or NaN where there is no fit
  V sse;
  V explained, total;  // of y's squares. One is NaN, or both are 0, where y does not vary
  double unit;         // of the residuals behind these three, whose true size might overflow
  // Where there is one regressor; it gives `corr` its sign. NaN where the fit is restricted, since
  // the root of its r2 is no correlation.
  V only_slope = 1.0;

  // Of one row, in that unit. Where it `is_known`, it is what a sigma of 1 would make it.
  V noise(bool is_known) const {
    if (is_known) return nan_mask + 1.0 / (sqrt(relevance_scale) * unit);
    return sqrt((sse + nan_mask) * per_degree(effective_rows - rank));
  }
};

// For errors that include the noise already: 1, or NaN where there is none to measure.
template <class V>
V unit_noise(const V& df, const V& nan_mask) {
  return select(df > 0.0, V(1.0), V(kNaN)) + nan_mask;
}

// Columns count from the intercept's, 0, whether or not the model has one.
template <class D, class V>
struct Errors {
  int regressors;
  bool intercept;
  const D* standard_errors;  // root of the diagonal of `covariance`; NaN where not identified
  const D* covariance;       // (column, column), for a noise of 1
  const V* coefficients;
};

// Calls put(field, plane, value) for each wanted statistic that belongs to neither a row nor `cov`.
template <class D, class V, class Put>
inline void report_statistics(const FitSums<D, V>& fit, const Outputs& outputs, const Put& put) {
  const D df = fit.effective_rows - fit.rank, per_df = per_degree(df);
  const V sse = fit.sse + fit.nan_mask;

  if (outputs.wants(kNobs)) put(kNobs, 0, V(integer_bits(fit.nobs)));
  if (outputs.wants(kRank)) put(kRank, 0, fit.rank + fit.nan_mask);
  if (outputs.wants(kDfResid)) put(kDfResid, 0, df + fit.nan_mask);
  if (outputs.wants(kConditionNumber))
    put(kConditionNumber, 0, fit.condition_number + fit.nan_mask);
  if (outputs.wants(kSse)) put(kSse, 0, sse * fit.relevance_scale * fit.unit * fit.unit);
  if (outputs.wants(kSigma)) put(kSigma, 0, sqrt(sse * (fit.relevance_scale * per_df)) * fit.unit);
  if (outputs.wants(kR2, kR2Adj, kCorr, kTotal)) {
    const V total = fit.total + fit.nan_mask;
    if (outputs.wants(kTotal)) put(kTotal, 0, total * fit.relevance_scale * fit.unit * fit.unit);
    if (outputs.wants(kR2)) put(kR2, 0, fit.explained / total);
    if (outputs.wants(kCorr)) put(kCorr, 0, correlation<V>(fit.explained / total, fit.only_slope));
    if (outputs.wants(kR2Adj)) {
      put(kR2Adj, 0, 1.0 - sse / total * ((fit.effective_rows - fit.centred) * per_df));
    }
  }
}

// The same for those that depend on `cov`.
template <class D, class V, class Put>
inline void report_errors(const Errors<D, V>& fit, const V& noise, const Outputs& outputs,
                          const Put& put) {
  if (outputs.wants(kAlphaSe, kAlphaT)) {
    const V error = fit.intercept ? noise * fit.standard_errors[0] : V(kNaN);
    if (outputs.wants(kAlphaSe)) put(kAlphaSe, 0, error);
    if (outputs.wants(kAlphaT)) put(kAlphaT, 0, fit.coefficients[0] / error);
  }
  for (int j = 1; j <= fit.regressors; ++j) {
    const V error = noise * fit.standard_errors[j];
    if (outputs.wants(kBetaSe)) put(kBetaSe, j - 1, error);
    if (outputs.wants(kBetaT)) put(kBetaT, j - 1, fit.coefficients[j] / error);
  }
  if (fit.covariance && outputs.wants(kCoefCov)) {
    const int columns = fit.regressors + 1, first = fit.intercept ? 0 : 1;
    Index plane = 0;
    for (int i = first; i < columns; ++i) {
      for (int j = first; j < columns; ++j) {
        put(kCoefCov, plane++, noise * fit.covariance[i * columns + j] * noise);
      }
    }
  }
}

}  // namespace lw
