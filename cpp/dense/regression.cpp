#include "dense/regression.hpp"

#include <utility>

namespace lw {

void Regression::set_sample(const Sample& sample, Index group) {
  sample_ = sample;
  group_ = group;
  loaded_ = false;
  reader_.forget();
}

void Regression::load(Index target) {
  const Index packs = packs_for(sample_.count);
  const Lanes* const y = y_ = reader_.read(panel_, sample_, target);
  Lanes* const present = present_.reserve(packs);
  target_ = target;
  is_empty_ =
      loaded_ && std::none_of(y, y + packs, [](LanesRef own) { return any(is_finite(own)); });
  if (is_empty_) return;
  const auto presence = [&](Index i) { return only(is_finite(y[i]), Lanes(1.0)); };
  if (loaded_ && panel_.shares_design()) {
    Mask differs{};
    for (Index i = 0; i < packs; ++i) differs = differs || presence(i) != present[i];
    if (!any(differs)) return;
  }
  for (Index i = 0; i < packs; ++i) present[i] = presence(i);
  design_.load(panel_, sample_, target, y);
  loaded_ = true;
  factored_ = false;
}

void Regression::keep_y(double* rows) const {
  const double* const y = doubles(y_);
  const Index* const order = sample_.grouping.order;
  if (!order) std::copy_n(y, sample_.count, rows + sample_.begin);
  for (Index i = 0; order && i < sample_.count; ++i) rows[order[sample_.begin + i]] = y[i];
}

void Regression::solve(bool enough) {
  const int columns = design_.columns();
  solution_.assign(columns, {kNaN});
  status_ = kTooFew;
  if (!enough || is_empty_ || design_.weighted_rows < options_.fewest_rows(columns - 1, group_))
    return;
  const bool is_new_design = !factored_;
  if (is_new_design) {
    design_.factor(options_.restrictions_of(group_));
    factored_ = true;
    has_leverage_ = has_classical_matrix_ = false;
    null_start_ = 0;
  }

  Lanes* const y = y_;
  const Lanes* const weights = design_.weights();
  const Index packs = design_.packs();
  // Where every row weighs and none can have underflowed, only the padding is left out.
  const bool all_weigh = design_.weighted_rows == sample_.count && !design_.has_wide_weights;
  for (Index i = all_weigh ? packs - 1 : 0; i < packs; ++i) y[i] = only(weights[i] > 0.0, y[i]);
  y_exponent_ = scale_column(y, design_.root_weights(), packs);
  y_unit_ = std::ldexp(1.0, y_exponent_);
  status_ = kOutOfRange;
  if (options_.restrictions && !restrict(is_new_design)) return;
  refinement_.solve(design_, y);

  status_ = design_.dependence.dropped.empty() ? kOk : kSingular;
  solution_.assign(columns, {});
  for (std::size_t k = 0; k < design_.kept.size(); ++k) {
    const int j = design_.kept[k];
    const auto [high, low] = refinement_.coefficients[k];
    const int exponent = y_exponent_ - design_.exponents[j];
    solution_[j] =
        exponent == 0 ? refinement_.coefficients[k]
                      : DoubleDouble<double>{std::ldexp(high, exponent), std::ldexp(low, exponent)};
    if (!is_representable(k)) status_ = kOutOfRange;
  }
  if (design_.restricted && !is_finite(refinement_.sse)) status_ = kOutOfRange;
  if (status_ == kOutOfRange) solution_.assign(columns, {kNaN});
}

// Returns false where the bounds have no fit in float64.
bool Regression::restrict(bool is_new_design) {
  const Restrictions& given = *options_.restrictions_of(group_);
  if (!is_new_design && !given.has_bounds() && restricted_exponent_ == y_exponent_) return true;
  design_.restrict(given.scaled(design_.exponents, y_exponent_, design_.root_weight_exponent));
  restricted_exponent_ = y_exponent_;
  has_leverage_ = has_classical_matrix_ = false;
  return !given.has_bounds() || design_.hold_bounds(y_);
}

// A coefficient may underflow only where it is all rounding noise.
bool Regression::is_representable(Index kept) const {
  const double value = solution_[design_.kept[kept]].high;
  const double part_of_y = abs(refinement_.coefficients[kept].high) * design_.norms[kept];
  const bool is_lost = abs(value) < 0x1p-1022 && design_.exponents[design_.kept[kept]] > 0 &&
                       part_of_y > kEpsilon * refinement_.y_norm;
  return is_finite(value) && !is_lost;
}

Regression::RowFit Regression::predict(Index row) const {
  const DesignRow entries{panel_.x, row, target_, design_.has_powers() ? &design_.shift : nullptr};
  const auto scaled = [&](int j) { return std::ldexp(entries[j], -design_.exponents[j]); };
  if (!has_fit() || !(options_.min_norm || design_.dependence.determines(scaled)))
    return {kNaN, kNaN};
  const DoubleDouble<double> fitted =
      entries.dot(design_.columns(), [&](int j) { return solution_[j]; });
  const double residual = (panel_.y(row, target_) - fitted.high) - fitted.low;
  return {fitted.value(), fma(residual, 0.0, residual)};
}

const std::vector<double>& Regression::leverage() {
  if (!std::exchange(has_leverage_, true)) {
    const double* const values = doubles(covariance_.leverage(design_));
    leverage_.resize(sample_.count);
    for (Index i = 0; i < sample_.count; ++i) {
      leverage_[i] = doubles(design_.usable())[i] != 0 ? values[i] : kNaN;
    }
  }
  return leverage_;
}

void Regression::report_rows(const Outputs& outputs, Index offset) {
  const Sample sample = sample_;
  const double* const weights = doubles(design_.weights());
  const double *const y = doubles(y_), *const residuals = doubles(refinement_.residuals());
  double *const fitted = outputs.plane(kFitted) + offset,
                *const resid = outputs.plane(kResid) + offset,
                *const leverages = outputs.plane(kLeverage) + offset;
  const double unit = y_unit_;
  if (!has_fit()) {
    for (Index i = 0; i < sample.count; ++i) {
      const Index row = sample.grouping.row(sample.begin + i);
      fitted[row] = resid[row] = leverages[row] = kNaN;
    }
    return;
  }
  const double* const hat = leverage().data();
  for (Index i = 0; i < sample.count; ++i) {
    const Index row = sample.grouping.row(sample.begin + i);
    if (i % kLanes == 0 && !sample.grouping.order && i + kLanes <= sample.count &&
        !any(Lanes::load(weights + i) == 0.0)) {
      const Lanes residual = Lanes::load(residuals + i);
      ((Lanes::load(y + i) - residual) * unit).store(fitted + row);
      (residual * unit).store(resid + row);
      Lanes::load(hat + i).store(leverages + row);
      i += kLanes - 1;
      continue;
    }
    const RowFit fit = weights[i] != 0 ? RowFit::of(y[i], residuals[i], unit) : predict(row);
    fitted[row] = fit.fitted;
    resid[row] = fit.residual;
    leverages[row] = hat[i];
  }
}

}  // namespace lw
