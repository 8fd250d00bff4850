#include "ols/lanes/lane_fitter.hpp"

#include "ols/lanes/lane_report.hpp"
#include "ols/lanes/own_designs.hpp"
#include "ols/lanes/shared_design.hpp"

namespace lw::ols {

template <class Designs>
LaneFitter<Designs>::LaneFitter(const Call& call)
    : call_(call),
      options_(call.options),
      columns_(call.panel.regressors + 1),
      designs_(call),
      rows_(designs_.rows()),
      qr_(designs_.qr()),
      vectors_(Index{kVectors} * columns_) {
  if (is_by_cluster(options_.cov))
    clusters_.emplace(call.clusters, options_.intercept ? columns_ : columns_ - 1);
}

template <class Designs>
void LaneFitter<Designs>::converge(const Stepper<V>& stepper, MaskOf<V> is_live,
                                   MaskOf<V> has_wide_weights) {
  const Inverse<V>& inverse = qr_.inverse;
  const auto find_step = [&](const DoubleDouble<V>* measured, const TermSizes<V>* sizes, V* step) {
    const auto add = [&](Misfit<V>& sums, const Block<V, D>& block) {
      sums.add(block, qr_.kept, measured, sizes, &residuals_[block.first]);
    };
    const auto clear = [&](Misfit<V>& sums) { sums.clear(inverse.size); };
    rows_.sum_strands(clear, add, spare_misfit_, misfit_);
    V *const gradient = vector(kGradient), *const turned = vector(kTurned);
    for (Index k = 0; k < inverse.size; ++k) gradient[k] = stepper.gradient(misfit_, k).value();
    stepper.turn(inverse.t.data(), gradient, turned);
    const V squares = stepper.turn_back(inverse.t.data(), turned, step), sse = misfit_.sse.value();
    return typename Stepper<V>::Progress{sqrt(squares), sse, sse - squares};
  };
  residuals_.resize(rows_.whole.packs);
  Refined<V>& fit = fit_.refined;
  MaskOf<V> has_ended{};
  if constexpr (kFusesProducts) {
    const typename Stepper<V>::Design design{.rows = rows_.nobs,
                                             .lightest_root = sqrt(rows_.lightest),
                                             .condition = qr_.condition_bound};
    has_ended = stepper.step_quickly(fit, fit_.level, design, is_live && !has_wide_weights,
                                     vector(kNorms), find_step);
    if (!any(is_live && !has_ended)) return;
  }

  const auto take_full_steps = [&] {
    stepper.refine(fit, fit_.level.y_norm, kUnseenShare, is_live && !has_ended, find_step);
  };
  if (!any(has_ended)) return take_full_steps();

  // Lanes that have ended must keep the bits that they would have without the others.
  ended_ = fit;
  ended_residuals_ = residuals_;
  take_full_steps();
  for (Index k = 0; k < inverse.size; ++k) {
    fit.coefficients[k] = select(has_ended, ended_.coefficients[k], fit.coefficients[k]);
    fit.step[k] = select(has_ended, ended_.step[k], fit.step[k]);
  }
  fit.sse = select(has_ended, ended_.sse, fit.sse);
  fit.error = select(has_ended, ended_.error, fit.error);
  for (Index i = 0; i < rows_.whole.packs; ++i)
    residuals_[i] = select(has_ended, ended_residuals_[i], residuals_[i]);
}

template <class Designs>
void LaneFitter<Designs>::refine() {
  const Inverse<V>& inverse = qr_.inverse;
  const Index size = inverse.size;
  const Stepper<V> stepper{inverse, kept(), options_.intercept};
  const auto add = [&](Start<V>& sums, const Block<V, D>& block) {
    sums.add(block, kept(), rows_.y_origin, options_.intercept);
  };
  rows_.sum_strands([size](Start<V>& sums) { sums.clear(size); }, add, spare_start_, start_);
  fit_.level = Level<V>::of(start_, rows_.y_origin, qr_.spans_constant);
  const V& y_norm = fit_.level.y_norm;
  const MaskOf<V> is_flat = start_.spread == 0.0;
  const MaskOf<V> is_live =
      qr_.is_clear && (is_moderate(y_norm) || (is_flat && rows_.y_origin == 0.0));

  Refined<V>& fit = fit_.refined;
  V *const turned = vector(kTurned), *const first_step = vector(kGradient);
  fit.coefficients.assign(size, {});
  if (options_.intercept) fit.coefficients[0].high = rows_.y_origin;
  stepper.turn(inverse.t.data(), start_.gradient.data(), turned);
  stepper.turn_back(inverse.t.data(), turned, first_step);
  stepper.take(first_step, fit.coefficients.data());

  const MaskOf<V> has_wide_weights = rows_.lightest < rows_.heaviest * kWideWeights;
  converge(stepper, is_live, has_wide_weights);
  const MaskOf<V> is_doubtful =
      stepper.is_doubtful(fit, y_norm, qr_.condition_bound, has_wide_weights);
  const MaskOf<V> may_hide_spike = sqrt(fit.sse) < kLeastResolved * y_norm && !is_flat;
  fit_.is_clear =
      is_live && is_finite(fit.sse) && is_finite(fit.error) && !is_doubtful && !may_hide_spike;
}

template <class Designs>
auto LaneFitter<Designs>::fit(std::span<const Seat> seats) -> Doubts {
  if (!designs_.load(seats)) return {.fits = !MaskOf<V>{}};
  refine();
  return report(seats);
}

template class LaneFitter<OwnDesigns<double>>;
template class LaneFitter<OwnDesigns<Lanes>>;
template class LaneFitter<SharedDesign>;

}  // namespace lw::ols
