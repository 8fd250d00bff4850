// What a fit can report, and where it goes: a *plane* for each number of a fit. That is a 2-D
// array with a column for each target, and a row (a *slot*) for each window or group.
#pragma once

#include <array>
#include <string_view>

#include "simd/lanes.hpp"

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
  kNone = 0,
  kPerRow = 1,  // `ols` has it for each row, and other fields for each group
  kNeedsSse = 2,
  kByCov = 4,  // it depends on `cov`
  kCount = 8,  // it holds int64
  kError = kNeedsSse | kByCov,
};

// Python's _fields.py has the same list. docs/results.md describes those up to "leverage", and
// ols/prediction.hpp those from "solution" to "unmeasured". Of the others:
//   kept_y, kept_place  a copy of y, and the column of it that holds each target, or -1
//   null_vectors, null_slack  under min_norm: Dependence's, with a row of planes for each vector
//   constant  without an intercept: slopes whose fitted values are constant, or zeros if none are
//   centred_beta  for `ols` without an intercept: the slopes, less some multiple of `constant`
//   total     the squares of y, on the scale of `sse`: about its mean, if there is an intercept
//   times     under HAC: how many distinct times the usable rows have
//   centred   1 where r2 is centred
//   clusters  how many each of up to two keys has
// clang-format off
#define LEASTWISE_FIELDS(FIELD) \
  FIELD(kAlpha,           "alpha",            kOne,              kNone) \
  FIELD(kBeta,            "beta",             kRegressors,       kNone) \
  FIELD(kNobs,            "nobs",             kOne,              kCount) \
  FIELD(kRank,            "rank",             kOne,              kNone) \
  FIELD(kDfResid,         "df_resid",         kOne,              kNone) \
  FIELD(kSse,             "sse",              kOne,              kNeedsSse) \
  FIELD(kSigma,           "sigma",            kOne,              kNeedsSse) \
  FIELD(kR2,              "r2",               kOne,              kNeedsSse) \
  FIELD(kR2Adj,           "r2_adj",           kOne,              kNeedsSse) \
  FIELD(kCorr,            "corr",             kOne,              kNeedsSse) \
  FIELD(kAlphaSe,         "alpha_se",         kOne,              kError) \
  FIELD(kBetaSe,          "beta_se",          kRegressors,       kError) \
  FIELD(kAlphaT,          "alpha_t",          kOne,              kError) \
  FIELD(kBetaT,           "beta_t",           kRegressors,       kError) \
  FIELD(kCoefCov,         "coef_cov",         kCoefficientPairs, kError) \
  FIELD(kConditionNumber, "condition_number", kOne,              kNone) \
  FIELD(kResidSkew,       "resid_skew",       kOne,              kNeedsSse) \
  FIELD(kFitted,          "fitted",           kOne,              kPerRow) \
  FIELD(kResid,           "resid",            kOne,              kPerRow) \
  FIELD(kResidOos,        "resid_oos",        kOne,              kNone) \
  FIELD(kR2Within,        "r2_within",        kOne,              kNeedsSse) \
  FIELD(kLeverage,        "leverage",         kOne,              kPerRow) \
  FIELD(kKeptY,           "kept_y",           kOne,              kPerRow) \
  FIELD(kKeptPlace,       "kept_place",       kOne,              kCount) \
  FIELD(kSolution,        "solution",         kColumnsTwice,     kNone) \
  FIELD(kNullStart,       "null_start",       kOne,              kCount) \
  FIELD(kShift,           "shift",            kTwo,              kNone) \
  FIELD(kOrigin,          "origin",           kColumns,          kNone) \
  FIELD(kRoot,            "root",             kColumnPairs,      kNone) \
  FIELD(kMeat,            "meat",             kColumnPairs,      kNone) \
  FIELD(kVarianceFloor,   "variance_floor",   kTwo,              kNone) \
  FIELD(kUnmeasured,      "unmeasured",       kColumnPairs,      kNone) \
  FIELD(kNullVectors,     "null_vectors",     kColumnPairs,      kNone) \
  FIELD(kNullSlack,       "null_slack",       kOne,              kNone) \
  FIELD(kConstant,        "constant",         kRegressors,       kNone) \
  FIELD(kCentredBeta,     "centred_beta",     kRegressors,       kNone) \
  FIELD(kTotal,           "total",            kOne,              kNeedsSse) \
  FIELD(kTimes,           "times",            kOne,              kNone) \
  FIELD(kCentred,         "centred",          kOne,              kNone) \
  FIELD(kClusters,        "clusters",         kTwo,              kNone)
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

// In place of a slot, or of an offset into the planes, for what is not reported.
inline constexpr Index kNowhere = -1;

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

// In the order of the list.
void for_each_field(FieldSet set, auto visit) {
  for (FieldSet left = set; left != 0; left &= left - 1) visit(Field(std::countr_zero(left)));
}

inline Index total_planes(FieldSet set, Index regressors, bool intercept) {
  Index total = 0;
  for_each_field(set, [&](Field field) { total += plane_count(field, regressors, intercept); });
  return total;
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
