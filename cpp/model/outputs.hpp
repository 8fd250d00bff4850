// Where results go: one plane of (slot, target) for each number that a fit reports.
#pragma once

#include <array>
#include <string_view>

#include "support/lanes.hpp"

namespace lw {

enum Status : std::int8_t { kOk, kTooFew, kSingular, kOutOfRange };

enum Field {
  kAlpha,
  kBeta,
  kNobs,
  kRank,
  kDfResid,
  kSse,
  kSigma,
  kR2,
  kR2Adj,
  kAlphaSe,
  kBetaSe,
  kAlphaT,
  kBetaT,
  kCoefCov,
  kConditionNumber,
  kFitted,
  kResid,
  kResidOos,
  kLeverage,
  // What `predict` needs to tell which rows a singular fit determines; see Dependence.
  kSolution,
  kNullVectors,
  kNullSlack,
  kFieldCount
};

inline constexpr std::array<std::string_view, kFieldCount> kFieldNames = {
    "alpha",        "beta",      "nobs",      "rank",     "df_resid",
    "sse",          "sigma",     "r2",        "r2_adj",   "alpha_se",
    "beta_se",      "alpha_t",   "beta_t",    "coef_cov", "condition_number",
    "fitted",       "resid",     "resid_oos", "leverage", "solution",
    "null_vectors", "null_slack"};

inline Index plane_count(Field field, Index regressors, bool intercept) {
  const Index coefficients = regressors + intercept, columns = regressors + 1;
  switch (field) {
    case kBeta:
    case kBetaSe:
    case kBetaT:
      return regressors;
    case kCoefCov:
      return coefficients * coefficients;
    case kSolution:
      return columns;
    case kNullVectors:
      return columns * columns;
    default:
      return 1;
  }
}

// Only fields with memory are computed. kNobs holds int64.
struct Outputs {
  std::array<double*, kFieldCount> data{};
  std::int8_t* status = nullptr;
  Index plane_size = 0;

  bool wants(Field field) const { return data[field] != nullptr; }
  template <class... Fields>
  bool wants(Field field, Fields... others) const {
    return wants(field) || wants(others...);
  }
  bool wants_errors() const { return wants(kAlphaSe, kBetaSe, kAlphaT, kBetaT, kCoefCov); }
  bool wants_sse() const { return wants(kSse, kSigma, kR2, kR2Adj) || wants_errors(); }
  bool wants_statistics() const {
    return std::any_of(data.begin() + kNobs, data.end(), [](double* plane) { return plane; });
  }

  double* plane(Field field, Index index = 0) const { return data[field] + index * plane_size; }
};

}  // namespace lw
