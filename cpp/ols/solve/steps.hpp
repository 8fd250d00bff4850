// Iterative refinement, for one fit or for a fit in each lane.
//
// Each step finds the residuals and X'W times them in double-double, and corrects the solution
// through the triangular factor (the corrected seminormal equations; Björck, 1987). With the
// solution itself in double-double, the error shrinks by about condition × epsilon a step, and Q is
// never needed.
#pragma once

#include "ols/factor/inverse.hpp"

namespace lw::ols {

// One target's coefficients, in the stored units.
template <class C>
struct Refined {
  std::vector<DoubleDouble<C>> coefficients;
  // The last pass over the rows measured these, and the coefficients are one small `step` further.
  std::vector<DoubleDouble<C>> measured;
  std::vector<C> step;
  C sse = 0.0;
  C error = 0.0;  // what is left of it, in the weighted fitted values
};

// The steps of one fit. Their vectors go by the kept columns, and are measured from the origin.
template <class C>
struct Stepper {
  const Inverse<C>& inverse;
  Centred<C> kept;
  bool intercept;

  // From Misfit's pulls, which are of the columns themselves.
  DoubleDouble<C> gradient(const Misfit<C>& misfit, Index k) const {
    DoubleDouble<C> entry = misfit.pulls[k];
    if (intercept && k > 0) entry += -kept.origin_of(k) * normalised(misfit.pulls[0]);
    return entry;
  }

  // T' times a gradient, which is the step in the orthonormal basis.
  void turn(const C* t, const C* gradient, C* turned) const {
    const Index size = inverse.size;
    std::fill_n(turned, size, C(0.0));
    for (Index i = 0; i < size; ++i) {
      const C entry = gradient[i];
      for (Index k = inverse.first_in_row(i); k < size; ++k)
        turned[k] = fma(t[i * size + k], entry, turned[k]);
    }
  }

  // T times that. Returns the square of how far the step moves the weighted fitted values.
  C turn_back(const C* t, const C* turned, C* step) const {
    const Index size = inverse.size;
    C squares = 0.0;
    for (Index i = 0; i < size; ++i) {
      C entry = 0.0;
      for (Index k = inverse.first_in_row(i); k < size; ++k)
        entry = fma(t[i * size + k], turned[k], entry);
      step[i] = entry;
      squares = fma(turned[i], turned[i], squares);
    }
    return squares;
  }

  void take(const C* step, DoubleDouble<C>* coefficients) const {
    for (Index k = 0; k < inverse.size; ++k) {
      coefficients[k] += {step[k]};
      if (intercept && k > 0) coefficients[0] += exact_product(C(-kept.origin_of(k)), step[k]);
    }
    for (Index k = 0; k < inverse.size; ++k) coefficients[k] = normalised(coefficients[k]);
  }

  // Whether an error in the weighted fitted values moves no coefficient by over `share` of it.
  MaskOf<C> is_within(const Refined<C>& fit, const C& error, double share) const {
    MaskOf<C> is_beyond = is_nan(error);
    for (Index k = 0; k < inverse.size; ++k)
      is_beyond = is_beyond || inverse.reach[k] * error > share * abs(fit.coefficients[k].high);
    return !is_beyond;
  }

  // Goes on from fit.coefficients in the lanes of `live`, until each is right to `share` of itself.
  // find_step(coefficients, step) takes a pass over the rows. It returns a Progress.
  struct Progress {
    C size;  // how far the step moves the weighted fitted values
    C sse, sse_after;
  };
  void refine(Refined<C>& fit, const C& y_norm, double share, MaskOf<C> live,
              auto find_step) const {
    constexpr int kMostSteps = 60;
    fit.measured = fit.coefficients;
    fit.step.resize(inverse.size);
    C previous = kInfinity;
    // A lane that has ended repeats its last step, so the others change none of its bits.
    for (int steps = 1;; ++steps) {
      const Progress progress = find_step(fit.measured.data(), fit.step.data());
      const MaskOf<C> gains = progress.size < previous;
      for (C& entry : fit.step) entry = only(gains, entry);
      fit.coefficients = fit.measured;
      take(fit.step.data(), fit.coefficients.data());
      fit.error = select(gains, progress.size * inverse.rounding, progress.size);
      fit.sse = select(gains, max(C(0.0), progress.sse_after), progress.sse);

      const MaskOf<C> is_noise = !(progress.size > kEpsilon * kEpsilon * y_norm);
      const MaskOf<C> keeps_sse = progress.size * progress.size < kEpsilon / 8 * progress.sse;
      live = live && gains && !is_noise && !(keeps_sse && is_within(fit, fit.error, share));
      if (!any(live) || steps == kMostSteps) return;
      previous = select(live, progress.size, previous);
      for (Index k = 0; k < inverse.size; ++k) {
        DoubleDouble<C>& measured = fit.measured[k];
        measured.high = select(live, fit.coefficients[k].high, measured.high);
        measured.low = select(live, fit.coefficients[k].low, measured.low);
      }
    }
  }

  // Whether a coefficient may be left to the noise of double-double. With even weights none is,
  // unless its value is as small.
  MaskOf<C> is_doubtful(const Refined<C>& fit, const C& y_norm, const C& condition,
                        MaskOf<C> has_wide_weights) const {
    constexpr double kAllowed = 16 * kEpsilon, kShareOfResiduals = 1e-8, kMarginOfNoise = 64;
    const C residual_norm = sqrt(fit.sse);
    // The gradient is summed before it is measured from the origin, so the whole condition counts.
    const C noise = kEpsilon * (inverse.rounding * y_norm + kAllowed * condition * residual_norm);
    const MaskOf<C> if_even =
        fit.error > kMarginOfNoise * noise && !is_within(fit, fit.error, kAllowed);
    if (!any(has_wide_weights)) return if_even;
    const C error = fit.error + noise;
    const MaskOf<C> if_wide =
        !is_within(fit, error, kAllowed) || error > kShareOfResiduals * residual_norm;
    return (has_wide_weights && if_wide) || (!has_wide_weights && if_even);
  }
};

// The squared norms of each kept column times its coefficient, added up.
template <class C>
C squared_terms(const Inverse<C>& inverse, Centred<C> kept, const Refined<C>& fit, bool intercept) {
  C total = 0.0;
  for (Index k = intercept ? 1 : 0; k < inverse.size; ++k) {
    const C varying = fit.coefficients[k].high * inverse.norms[k];
    const C level = fit.coefficients[k].high * kept.origin_of(k) * inverse.norms[0];
    total += varying * varying + level * level;
  }
  return total;
}

// The share of a coefficient below which an error does not show in float64.
inline constexpr double kUnseenShare = kEpsilon / 8;

// Refinement resolves the other rows down to this share of a spike that the fit explains.
inline constexpr double kLeastResolved = 1e-38;

// What the statistics need to know of y itself.
template <class C>
struct Level {
  // Their sum is what `explained` is measured from. The mean is NaN where y does not vary.
  C origin = 0.0, mean = 0.0;
  C y_norm = 0.0;

  static Level of(const Start<C>& start, const C& y_origin, MaskOf<C> spans_constant) {
    const C mean = only(spans_constant, start.shifted / start.weight);
    return {only(spans_constant, y_origin), select(start.spread > 0.0, mean, C(kNaN)),
            sqrt(start.squares)};
  }
};

}  // namespace lw::ols
