// Iterative refinement, for one fit or for a fit in each lane.
//
// Each step finds the residuals and X'W times them in double-double, and corrects the solution
// through the triangular factor (the corrected seminormal equations; Björck, 1987). With the
// solution itself in double-double, the error shrinks by about condition × epsilon a step, and Q is
// never needed.
//
// An ordinary fit takes only one step, and has many digits to spare in it. So the first is a *quick
// step*, on BiasedSums. It stands if a bound on their error shows that no more would change a
// digit.
#pragma once

#include "ols/factor/inverse.hpp"
#include "ols/rows/misfit.hpp"

namespace lw::ols {

// One target's coefficients, in the stored units.
template <class C>
struct Refined {
  std::vector<DoubleDouble<C>> coefficients;
  // The last pass over the rows measured these, and the coefficients are one small `step` further.
  std::vector<DoubleDouble<C>> measured;
  std::vector<C> step;
  C row_bound = kNaN;  // TermSizes::of_row, if that pass was a quick step's
  C sse = 0.0;
  C error = 0.0;  // what is left of it, in the weighted fitted values
};

// The share of a coefficient below which an error does not show in float64.
inline constexpr double kUnseenShare = kEpsilon / 8;

// What the statistics and a quick step need to know of y itself.
template <class C>
struct Level {
  // Their sum is what `explained` is measured from. The mean is NaN where y does not vary.
  C origin = 0.0, mean = 0.0;
  C y_norm = 0.0, total_weight = 0.0;

  static Level of(const Start<C>& start, const C& y_origin, MaskOf<C> spans_constant) {
    const C mean = only(spans_constant, start.shifted / start.weight);
    return {only(spans_constant, y_origin), select(start.spread > 0.0, mean, C(kNaN)),
            sqrt(start.squares), start.weight};
  }
};

// Moves an intercept from the origin of the `centred` columns to zero. slope_at(place) is from
// place 1 on.
template <class C>
void shift_intercept(Centred<C> centred, auto slope_at, DoubleDouble<C>& intercept) {
  DoubleDouble<C> shifted = intercept;
  for (Index k = 1; k < centred.size(); ++k)
    add_product(shifted, C(-centred.origin_of(k)), C(slope_at(k)));
  intercept = normalised(shifted);
}

// The steps of one fit. Their vectors go by the kept columns, and are measured from the origin.
template <class C>
struct Stepper {
  const Inverse<C>& inverse;
  Centred<C> kept;
  bool intercept;
  // Beside fixed effects the intercept is only rounding, and its own digits do not count.
  bool reports_intercept = true;

  // From Misfit's pulls, which are of the columns themselves.
  DoubleDouble<C> gradient(const Misfit<C>& misfit, Index k) const {
    DoubleDouble<C> entry = misfit.pulls[k];
    if (intercept && k > 0) entry += -kept.origin_of(k) * normalised(misfit.pulls[0]);
    return entry;
  }

  // T' times a gradient, which is the step in the orthonormal basis.
  void turn(const C* t, const C* gradient, C* turned) const {
    const Index size = inverse.size;
    const Columns<const C> row{.data = gradient, .count = size, .packs = 1, .stride = 1};
    multiply(row, t, inverse.pattern(), Columns<C>{turned, size, 1, 1});
  }

  // T times that. Returns the square of how far the step moves the weighted fitted values.
  C turn_back(const C* t, const C* turned, C* step) const {
    const Index size = inverse.size;
    in_groups(size, [&]<int Count>(Index i) {
      C entries[Count];
      repeat<Count>([&](int c) { entries[c] = 0.0; });
      for (Index k = inverse.first_in_row(i); k < size; ++k) {
        repeat<Count>(
            [&](int c) { entries[c] = fma(t[(i + c) * size + k], turned[k], entries[c]); });
      }
      repeat<Count>([&](int c) { step[i + c] = entries[c]; });
    });
    return dot<C>(turned, turned, size);
  }

  void take(const C* step, DoubleDouble<C>* coefficients) const {
    for (Index k = 0; k < inverse.size; ++k) {
      DoubleDouble<C> moved = coefficients[k];
      moved += {step[k]};
      coefficients[k] = normalised(moved);
    }
    if (intercept) shift_intercept(kept, [step](Index k) { return step[k]; }, coefficients[0]);
  }

  // Whether an error in the weighted fitted values moves no coefficient by over `share` of it.
  MaskOf<C> is_within(const Refined<C>& fit, const C& error, double share) const {
    MaskOf<C> is_beyond = is_nan(error);
    for (Index k = reports_intercept ? 0 : 1; k < inverse.size; ++k)
      is_beyond = is_beyond || inverse.reach[k] * error > share * abs(fit.coefficients[k].high);
    return !is_beyond;
  }

  // find_step(coefficients, sizes, step) takes a pass over the rows, as Misfit::add does. It
  // returns one of these.
  struct Progress {
    C size;  // how far the step moves the weighted fitted values
    C sse, sse_after;

    // Whether the step is so small that float64 does for the SSE after it.
    MaskOf<C> keeps_sse() const { return size * size < kUnseenShare * sse; }
  };

  // What a quick step must know of the design.
  struct Design {
    C rows, lightest_root;  // of those with weight
    C condition;            // about zero, or a bound on that
  };
  // Takes a quick step from fit.coefficients in the lanes of `live`, and returns those for which it
  // is the last. Only with fused products. `norms` is room for one for each column.
  MaskOf<C> step_quickly(Refined<C>& fit, const Level<C>& level, const Design& design,
                         MaskOf<C> live, C* norms, auto find_step) const {
    note_path<"quick steps of refinement">();
    C terms = level.y_norm;
    for (Index k = 0; k < inverse.size; ++k) {
      norms[k] = inverse.norm_about_zero(k, kept);
      terms = fma(norms[k], abs(fit.coefficients[k].high), terms);
    }
    fit.row_bound = terms / design.lightest_root;
    const TermSizes<C> sizes{.of_row = fit.row_bound, .norms = norms};
    fit.measured = fit.coefficients;
    fit.step.resize(inverse.size);
    const Progress progress = find_step(fit.measured.data(), &sizes, fit.step.data());
    end_step(fit, progress, live && is_finite(progress.size));

    // In the worst case, the error of a biased sum grows with the square of its length.
    constexpr double kLeastOfPulls = 4096;
    const double of_row = double(inverse.size + 2) * double(inverse.size + 2);
    const C of_residuals = of_row * kEpsilon * kEpsilon * fit.row_bound * sqrt(level.total_weight);
    const C residual_norm = sqrt(progress.sse);
    const C of_pulls = (kLeastOfPulls + design.rows) * (kEpsilon * kEpsilon) * residual_norm;
    const C error = fit.error + of_residuals + design.condition * of_pulls;
    const MaskOf<C> resolves_residuals = of_residuals < kUnseenShare * residual_norm;
    return live && progress.keeps_sse() && resolves_residuals &&
           is_within(fit, error, kUnseenShare);
  }

  // Goes on from fit.coefficients in the lanes of `live`, until each is right to `share` of itself.
  void refine(Refined<C>& fit, const C& y_norm, double share, MaskOf<C> live,
              auto find_step) const {
    constexpr int kMostSteps = 60;
    note_path<"full steps of refinement">();
    fit.row_bound = kNaN;
    fit.measured = fit.coefficients;
    fit.step.resize(inverse.size);
    C previous = kInfinity;
    // A lane that has ended repeats its last step, so the others change none of its bits.
    for (int steps = 1;; ++steps) {
      const Progress progress = find_step(fit.measured.data(), nullptr, fit.step.data());
      const MaskOf<C> gains = progress.size < previous;
      end_step(fit, progress, gains);

      const MaskOf<C> is_noise = !(progress.size > kEpsilon * kEpsilon * y_norm);
      const MaskOf<C> is_done = progress.keeps_sse() && is_within(fit, fit.error, share);
      live = live && gains && !is_noise && !is_done;
      if (!any(live) || steps == kMostSteps) return;
      previous = select(live, progress.size, previous);
      for (Index k = 0; k < inverse.size; ++k)
        fit.measured[k] = select(live, fit.coefficients[k], fit.measured[k]);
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

 private:
  // Takes fit.step in the lanes where it `gains`.
  void end_step(Refined<C>& fit, const Progress& progress, MaskOf<C> gains) const {
    for (C& entry : fit.step) entry = only(gains, entry);
    fit.coefficients = fit.measured;
    take(fit.step.data(), fit.coefficients.data());
    fit.error = select(gains, progress.size * inverse.rounding, progress.size);
    fit.sse = select(gains, max(C(0.0), progress.sse_after), progress.sse);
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

// Refinement resolves the other rows down to this share of a spike that the fit explains.
inline constexpr double kLeastResolved = 1e-38;

}  // namespace lw::ols
