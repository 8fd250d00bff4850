// Another fit is as good if the step to it changes no fitted value, and takes the slopes at a bound
// only inward. Looking for such a step, of length 1, is itself a fit within bounds. The slopes that
// it frees may then move either way, and the search goes on among the rest.
#include "restricted/uniqueness.hpp"

#include "base/tolerances.hpp"

namespace lw {
namespace {

// In an exact fit nothing holds a slope at its bound, so it may be off by this share of the fit.
constexpr double kAtBound = 1e-11;
// A smaller part of a step of length 1 may be its rounding.
constexpr double kLeastPartOfStep = 1e-7;
// What its anchor makes a step along a dependence cost, on unit columns. The usual 1e-8 would have
// the search prefer a step between columns that are only close, which does change the fit. Its
// rounds leave at most a quarter of this, which is the least tolerance of the rank rule.
constexpr double kCostOfAnchor = 64 * kEpsilon;

}  // namespace

FixedSlopes::FixedSlopes(const UnitTriangle<kAnyRegressors, double>& design,
                         const Restrictions& given, const std::vector<double>& slopes,
                         std::vector<double> rounding)
    : design_(design),
      columns_(given.columns),
      norms_(columns_),
      inward_(columns_),
      rounding_(std::move(rounding)),
      is_fixed_(columns_) {
  double size = 0;
  for (int j = 1; j < columns_; ++j) {
    const double centred = design.centred_norm(j), whole = design.norm(j);
    norms_[j] = centred > kRoundingOfSquares * whole ? std::sqrt(centred)
                : whole > 0                          ? std::sqrt(whole)
                                                     : 1;
    size += abs(slopes[j]) * std::sqrt(centred);
    // A column of zeros has no rounding, but its anchor leaves a trace of a step on the others.
    if (whole == 0) rounding_[j] = kCostOfAnchor;
  }
  for (int j = 1; j < columns_; ++j) {
    const double above = slopes[j] - given.low[j], below = given.high[j] - slopes[j];
    is_fixed_[j] = min(above, below) * norms_[j] <= kAtBound * size;
    inward_[j] = above < below ? norms_[j] : -norms_[j];
  }
}

std::vector<double> FixedSlopes::find_step(const ColumnSet& is_dependent,
                                           std::span<const int> redundant) const {
  const int regressors = columns_ - 1;
  std::vector<double> bounds(2 * regressors), row(columns_), z(columns_), step(columns_);
  for (int j = 1; j < columns_; ++j) {
    row[j] = only(is_fixed_[j], inward_[j]);
    bounds[j - 1] = row[j] > 0 ? 0 : -kInfinity;
    bounds[regressors + j - 1] = row[j] < 0 ? 0 : kInfinity;
  }
  // These stay still. Rounding would send them far, and so long a step would pass for no change.
  for (const int j : redundant) bounds[j - 1] = bounds[regressors + j - 1] = 0;
  const Restrictions directions(regressors, {}, {}, bounds);

  BoundedFit<double> fit(regressors);
  std::vector<Rotation<double>> rotations(columns_);
  fit.design.assign(design_);
  fit.design.add_row(row.data(), 1, 1, rotations.data());
  fit.design.add_response(1.0, 1, rotations.data(), z.data());
  fit.prepare(directions, [&](int j) { return is_dependent[j]; });
  for (int j = 1; j < columns_; ++j) {
    if (is_dependent[j]) fit.set_anchor(j, std::pow(kCostOfAnchor * norms_[j], 2));
  }
  fit.solve(z.data(), true, step.data());
  return step;
}

bool FixedSlopes::changes_fit(const std::vector<double>& step) const {
  double squares = 0, rounding = 0;
  for (int j = 1; j < columns_; ++j) {
    squares += std::pow(design_.times(j, step.data()), 2) * design_.d[j].reciprocal;
    rounding += rounding_[j] * abs(step[j]);
  }
  return std::sqrt(squares) >= rounding;
}

bool FixedSlopes::free_more(const ColumnSet& is_dependent, std::span<const int> redundant) {
  const ColumnSet none(columns_);
  if (is_fixed_ == none) return false;
  const std::vector<double> step = find_step(is_dependent, redundant);
  if (!std::ranges::all_of(step, [](double part) { return is_finite(part); })) {
    is_fixed_ = none;  // the search did not settle, so none is known to be
    return true;
  }
  if (changes_fit(step)) return false;

  const ColumnSet before = is_fixed_;
  for (int j = 1; j < columns_; ++j) {
    if (step[j] * inward_[j] > kLeastPartOfStep) is_fixed_[j] = false;
  }
  return is_fixed_ != before;
}

}  // namespace lw
