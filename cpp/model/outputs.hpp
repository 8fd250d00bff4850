// What a fit can report, and where it goes: one plane of (slot, target) for each number.
#pragma once

#include <array>
#include <string_view>

#include "support/lanes.hpp"

namespace lw {

enum Status : std::int8_t { kOk, kTooFew, kSingular, kOutOfRange };

// How many numbers one fit has for a field. "Columns" count the intercept even without one.
enum class Extent {
  kOne,
  kRegressors,
  kCoefficientPairs,
  kTwo,
  kColumns,
  kColumnsTwice,
  kColumnPairs
};

enum Trait : unsigned {
  kOfRolling = 1,  // rolling fits and streams have it
  kOfOls = 2,
  kOfAll = kOfRolling | kOfOls,
  kPerRow = 4,  // `ols` has it for each row, and other fields for each group
  kNeedsSse = 8,
  kByCov = 16,     // it depends on `cov`
  kHidden = 32,    // users never see it; see dense/prediction.hpp
  kCount = 64,     // it holds int64
  kNeedsDf = 128,  // a fit with a ridge or bounds lacks it
  kError = kNeedsSse | kNeedsDf | kByCov,
  kReadsRows = 256,  // a rolling fit takes a pass over each window for it, whatever `cov` is
  kSquare = 512,     // `ols` may leave it for later, as it does `coef_cov`
};

// The one list of results. Python reads it for `stats=`, the attributes of `Fit` and `to_frame()`.
// Of the hidden ones:
//   null_vectors, null_slack  under min_norm: Dependence's, with a row of planes for each vector
//   constant  without an intercept: slopes whose fitted values are constant, or zeros if none are
//   total     the squares of y, on the scale of `sse`: about its mean, if there is an intercept
//   times     under HAC: how many distinct times the usable rows have
// clang-format off
#define LEASTWISE_FIELDS(FIELD) \
  FIELD(kAlpha,           "alpha",            kOne,              kOfAll) \
  FIELD(kBeta,            "beta",             kRegressors,       kOfAll) \
  FIELD(kNobs,            "nobs",             kOne,              kOfAll | kCount) \
  FIELD(kRank,            "rank",             kOne,              kOfAll) \
  FIELD(kDfResid,         "df_resid",         kOne,              kOfAll | kNeedsDf) \
  FIELD(kSse,             "sse",              kOne,              kOfAll | kNeedsSse) \
  FIELD(kSigma,           "sigma",            kOne,              kOfAll | kNeedsSse | kNeedsDf) \
  FIELD(kR2,              "r2",               kOne,              kOfAll | kNeedsSse) \
  FIELD(kR2Adj,           "r2_adj",           kOne,              kOfAll | kNeedsSse | kNeedsDf) \
  FIELD(kAlphaSe,         "alpha_se",         kOne,              kOfAll | kError) \
  FIELD(kBetaSe,          "beta_se",          kRegressors,       kOfAll | kError) \
  FIELD(kAlphaT,          "alpha_t",          kOne,              kOfAll | kError) \
  FIELD(kBetaT,           "beta_t",           kRegressors,       kOfAll | kError) \
  FIELD(kCoefCov,         "coef_cov",         kCoefficientPairs, kOfAll | kError | kSquare) \
  FIELD(kConditionNumber, "condition_number", kOne,              kOfAll) \
  FIELD(kResidSkew,       "resid_skew",       kOne,              kOfAll | kNeedsSse | kReadsRows) \
  FIELD(kFitted,          "fitted",           kOne,              kOfAll | kPerRow) \
  FIELD(kResid,           "resid",            kOne,              kOfAll | kPerRow) \
  FIELD(kResidOos,        "resid_oos",        kOne,              kOfRolling) \
  FIELD(kLeverage,        "leverage",         kOne,              kOfOls | kPerRow) \
  FIELD(kKeptY,           "kept_y",           kOne,              kOfOls | kHidden | kPerRow) \
  FIELD(kKeptPlace,       "kept_place",       kOne,              kOfOls | kHidden | kCount) \
  FIELD(kSolution,        "solution",         kColumnsTwice,     kOfOls | kHidden) \
  FIELD(kNullStart,       "null_start",       kOne,              kOfOls | kHidden | kCount) \
  FIELD(kShift,           "shift",            kTwo,              kOfOls | kHidden) \
  FIELD(kOrigin,          "origin",           kColumns,          kOfOls | kHidden | kNeedsDf | kSquare) \
  FIELD(kRoot,            "root",             kColumnPairs,      kOfOls | kHidden | kNeedsDf | kSquare) \
  FIELD(kFilling,         "filling",          kColumnPairs,      kOfOls | kHidden | kNeedsDf | kSquare) \
  FIELD(kVarianceFloor,   "variance_floor",   kTwo,              kOfOls | kHidden | kNeedsDf | kSquare) \
  FIELD(kUnmeasured,      "unmeasured",       kColumnPairs,      kOfOls | kHidden | kNeedsDf | kSquare) \
  FIELD(kNullVectors,     "null_vectors",     kColumnPairs,      kOfOls | kHidden | kNeedsDf | kSquare) \
  FIELD(kNullSlack,       "null_slack",       kOne,              kOfOls | kHidden | kNeedsDf | kSquare) \
  FIELD(kConstant,        "constant",         kRegressors,       kOfAll | kHidden | kNeedsDf) \
  FIELD(kTotal,           "total",            kOne,              kHidden | kNeedsSse) \
  FIELD(kTimes,           "times",            kOne,              kOfOls | kHidden) \
  FIELD(kCentred,         "centred",          kOne,              kOfOls | kHidden) \
  FIELD(kClusters,        "clusters",         kTwo,              kOfOls | kHidden)
// clang-format on

#define LEASTWISE_ENUMERATOR(field, name, extent, traits) field,
enum Field { LEASTWISE_FIELDS(LEASTWISE_ENUMERATOR) kFieldCount };

struct FieldEntry {
  std::string_view name;
  Extent extent;
  unsigned traits;
};
#define LEASTWISE_ENTRY(field, name, extent, traits) {name, Extent::extent, traits},
inline constexpr FieldEntry kFields[] = {LEASTWISE_FIELDS(LEASTWISE_ENTRY)};

inline Index plane_count(Field field, Index regressors, bool intercept) {
  const Index coefficients = regressors + intercept, columns = regressors + 1;
  switch (kFields[field].extent) {
    case Extent::kRegressors:
      return regressors;
    case Extent::kCoefficientPairs:
      return coefficients * coefficients;
    case Extent::kTwo:
      return 2;
    case Extent::kColumns:
      return columns;
    case Extent::kColumnPairs:
      return columns * columns;
    case Extent::kColumnsTwice:  // the high parts, then the low
      return 2 * columns;
    default:
      return 1;
  }
}

// One bit for each field.
using FieldSet = std::uint64_t;

constexpr FieldSet only_field(int field) { return FieldSet(1) << field; }
constexpr FieldSet only_fields(auto... fields) { return (only_field(fields) | ...); }

constexpr FieldSet fields_with(Trait trait) {
  FieldSet set = 0;
  for (int field = 0; field < kFieldCount; ++field) {
    if (kFields[field].traits & trait) set |= only_field(field);
  }
  return set;
}

// Whether the set holds more than the coefficients.
constexpr bool has_statistics(FieldSet set) { return set >> kNobs; }

// Planes of so many numbers start on a cache line.
inline constexpr Index kLeastAlignedPlane = 1 << 12;

// Only fields with memory are computed.
struct Outputs {
  FieldSet fields = 0;
  std::array<double*, kFieldCount> data{};
  std::int8_t* status = nullptr;
  Index plane_size = 0;

  template <class... Fields>
  bool wants(Fields... any) const {
    return fields & only_fields(any...);
  }
  bool wants_errors() const {
    constexpr FieldSet kErrors = fields_with(kByCov);
    return fields & kErrors;
  }

  double* plane(Field field, Index index = 0) const { return data[field] + index * plane_size; }
};

}  // namespace lw
