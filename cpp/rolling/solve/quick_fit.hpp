// From the factors of a window's tail and head to its results, in the common case.
#pragma once

#include "model/statistics.hpp"
#include "rolling/plan.hpp"
#include "rolling/solve/quick_restriction.hpp"
#include "rolling/solve/row_writer.hpp"

namespace lw {

// What a window needs for a fit, and what the fit gives. A copy can stay in registers.
struct WindowRule {
  explicit WindowRule(const Model& model)
      : min_obs(model.min_obs),
        longest_idle(model.longest_idle()),
        least_relevant(model.least_rows),
        has_relevance(model.has_relevance()),
        has_window_weights(model.window_weights != nullptr),
        intercept(model.intercept),
        with_sse(model.with_sse),
        with_statistics(model.with_statistics),
        knows_noise(model.knows_noise()),
        is_restricted(bool(model.restrictions)) {}

  // The same, with constants for what the form implies. The compiler then drops the other cases.
  WindowRule in_form(Form form) const {
    WindowRule rule = *this;
    if (form == Form::kAny) return rule;
    rule.has_relevance = form == Form::kWithRelevance;
    if (form != Form::kPlain) rule.with_sse = rule.with_statistics = false;
    rule.is_restricted = form == Form::kLeanRestricted;
    return rule;
  }

  // Likewise for rows that come in order of time, as they never do under window weights.
  WindowRule for_later_rows() const {
    WindowRule rule = *this;
    rule.has_window_weights = false;
    return rule;
  }

  double min_obs, longest_idle, least_relevant;
  bool has_relevance, has_window_weights, intercept, with_sse, with_statistics, knows_noise,
      is_restricted;
};

// The steps that QuickFit and FullFit share, so that a window has the same bits from either.
template <int Fixed, class D, bool Lean>
class WindowFit {
 protected:
  using Response = MergedResponse<Fixed>;

  explicit WindowFit(Layout<Fixed, Lean> at) : design_(at) {}

  template <bool HasTail>
  void count_rows(const WindowRule& rule, const D* tail, const D* head) {
    const auto at = design_.at;
    const auto sum = [&](int entry) { return HasTail ? tail[entry] + head[entry] : head[entry]; };
    rows_ = effective_rows_ = sum(at.count());
    relevance_scale_ = 1.0;
    too_few_ = rows_ < rule.min_obs;
    if (Lean || !rule.has_relevance) return;
    const D relevance = sum(at.relevance());
    relevance_scale_ = relevance / sum(at.relevance_squares());
    effective_rows_ = relevance * relevance_scale_;
    const D idle = HasTail ? min(tail[at.idle()], head[at.idle()]) : head[at.idle()];
    too_few_ = too_few_ || idle > rule.longest_idle;
    if (rule.has_window_weights)
      too_few_ = too_few_ || sum(at.relevant_count()) < rule.least_relevant;
  }

  Lanes explained_squares(const Response& y) const {
    Lanes squares = 0.0;
    for_range<Fixed>(1, design_.at.columns(), [&](int j) {
      squares = fma(design_.d[j].reciprocal * y.z[j], y.z[j], squares);
    });
    return squares;
  }

  // Turns z into the coefficients. Returns 0, or NaN where rows are too few or anything overflowed:
  // the intercept depends on every slope, so it is the only one to check.
  Lanes back_substitute(Response& y) const {
    design_.back_substitute(y.z.data());
    return fma(y.z[0], 0.0, only(too_few_, D(kNaN)));
  }

  // `status` is that of the lanes that have a fit.
  std::uint64_t status_bytes(const Response& y, LanesRef nan_mask, LanesRef status) const {
    if (!any(is_nan(nan_mask))) [[likely]]
      return to_bytes(status);
    Lanes failure = select(too_few_, Lanes(kTooFew), Lanes(kOutOfRange));
    // Only a shared design lets a gap in y come this far.
    if constexpr (kLanesOf<D> == 1) failure = select(is_nan(y.offset), Lanes(kTooFew), failure);
    return to_bytes(select(is_nan(nan_mask), failure, status));
  }

  // The fit at a row, measured from y's origin so that a high level costs the residual no digits.
  Lanes above_origin(const Response& y, const Row& row, Index pack) const {
    const Lanes* const x = row.design_of(pack);
    Lanes value = y.offset;
    for_range<Fixed>(1, design_.at.columns(), [&](int j) {
      value = fma((narrow<D>(x[j]) - design_.origin[j]) - design_.offset[j], y.z[j], value);
    });
    return value;
  }
  static Lanes finite_or_nan(LanesRef value) { return fma(value, 0.0, value); }
  static Lanes residual(const Response& y, LanesRef given, LanesRef above) {
    return finite_or_nan((given - y.origin) - above);
  }
  void report_last_row(const Response& y, const Row& last, LanesRef last_y, Index pack,
                       LanesRef nan_mask, const RowWriter& put) const {
    if (!put.outputs.wants(kFitted, kResid)) return;
    const Lanes above = above_origin(y, last, pack) + nan_mask;
    if (put.outputs.wants(kFitted)) put(kFitted, 0, finite_or_nan(y.origin + above));
    if (put.outputs.wants(kResid)) put(kResid, 0, residual(y, last_y, above));
  }

  FitSums<D, Lanes> fit_sums(bool intercept, const D& rank, LanesRef nan_mask, LanesRef sse,
                             LanesRef explained) const {
    return {D(intercept ? 1.0 : 0.0),
            rows_,
            effective_rows_,
            relevance_scale_,
            rank,
            0.0,
            nan_mask,
            sse,
            explained,
            explained + sse,
            1.0};
  }

  MergedDesign<Fixed, D, Lean> design_;
  D rows_, effective_rows_, relevance_scale_;
  MaskOf<D> too_few_;
};

// Small enough to stay in registers: clearly full rank, no extreme rows, and a plan that is_quick.
// Without `HasTail` it reads no tail. There is a `restriction` only if the rule is_restricted.
template <int Fixed, class D, bool Lean>
class QuickFit : WindowFit<Fixed, D, Lean> {
  static constexpr Layout<Fixed, Lean> at{};
  using WindowFit<Fixed, D, Lean>::design_, WindowFit<Fixed, D, Lean>::too_few_;

 public:
  QuickFit() : WindowFit<Fixed, D, Lean>(at), errors_(at.columns()) {}

  // Returns false, for FullFit to take over, where the rank is in doubt.
  template <bool HasTail>
  bool prepare(const WindowRule& rule, const D& tolerance, const D* tail, const D* head,
               const Outputs& outputs, QuickRestriction<Fixed, D>* restriction) {
    this->template count_rows<HasTail>(rule, tail, head);
    HasTail ? design_.merge(tail, head) : design_.adopt(head);
    for (D& error : errors_) error = 0.0;
    restriction_ = restriction;
    if (restriction) [[unlikely]] {
      const MaskOf<D> is_clear = restriction->prepare(design_, tolerance);
      return !any(!too_few_ && !is_clear);
    }
    if (rule.with_statistics && outputs.wants_errors()) {
      TriangleInverse<Fixed, D> inverse(at);
      inverse.invert(design_);
      if (outputs.wants(kAlphaSe, kAlphaT)) errors_[0] = sqrt(inverse.covariance(0, 0));
      for_range<Fixed>(1, at.columns(),
                       [&](int j) { errors_[j] = sqrt(inverse.covariance(j, j)); });
    }
    return !any(!too_few_ && !determinant_is_safe(design_, tolerance, [](int) { return false; }));
  }

  // For each pack that has the design. `later` is as for a strip, in which this is that `window`.
  template <bool HasTail>
  void finish(const WindowRule& rule, const Lanes* tail, const Lanes* head, const Row& last,
              const LaterRows& later, Index window, Index pack, const RowWriter& put) const {
    MergedResponse<Fixed> y(at);
    HasTail ? design_.merge(tail, head, rule.with_sse, y) : design_.adopt(head, rule.with_sse, y);
    const Lanes explained = this->explained_squares(y);
    const Lanes nan_mask = solve(rule, y);
    // A load after a store that bypasses the cache may have to wait for it.
    const Lanes last_y = rule.with_statistics ? last.y_of(pack) : Lanes(0.0);
    put.put_coefficients(y.z.data(), at);
    static_assert(kOk == 0);
    const bool are_all_ok = kLanesOf<D> > 1 && !is_restricted(rule) && !any(too_few_);
    put.put_status(are_all_ok ? 0 : this->status_bytes(y, nan_mask, kOk));
    if (!rule.with_statistics) return;

    this->report_last_row(y, last, last_y, pack, nan_mask, put);
    if (later.count > 0) {
      const LaterRows next = later.of_window(window);
      const Lanes above = this->above_origin(y, next.rows.first, pack) + nan_mask;
      put.store(this->residual(y, next.rows.first.y_of(pack), above), next.resid + pack * kLanes);
    }
    if (put.outputs.fields & ~kWithoutSums) report_sums(rule, y, explained, nan_mask, put);
  }

 private:
  static constexpr FieldSet kWithoutSums = only_fields(kAlpha, kBeta, kFitted, kResid, kResidOos);

  // The pointer would be enough, but the compiler may know the rule.
  bool is_restricted(const WindowRule& rule) const { return rule.is_restricted && restriction_; }

  // Turns z into the coefficients, which are NaN where the result is.
  Lanes solve(const WindowRule& rule, MergedResponse<Fixed>& y) const {
    if (is_restricted(rule)) [[unlikely]]
      return restriction_->solve(y, only(too_few_, D(kNaN)));
    const Lanes nan_mask = only(too_few_, D(kNaN));
    y.z[Fixed] += nan_mask;  // and so all coefficients
    // Nothing overflows without extremes, so only a gap in y adds to that.
    const Lanes with_gaps = this->back_substitute(y);
    return kLanesOf<D> == 1 ? with_gaps : nan_mask;
  }

  void report_sums(const WindowRule& rule, const MergedResponse<Fixed>& y, LanesRef explained,
                   LanesRef nan_mask, const RowWriter& put) const {
    auto sums =
        this->fit_sums(rule.intercept, double(Fixed + rule.intercept), nan_mask, y.sse, explained);
    if (Fixed == 1) sums.only_slope = y.z[1];
    if (is_restricted(rule)) [[unlikely]] {
      sums.rank = double(Fixed + rule.intercept - restriction_->constraints());
      sums.only_slope = kNaN;
      if (rule.with_sse) sums.total = restriction_->total();
      sums.explained = sums.total - y.sse;
    }
    report_statistics(sums, put.outputs, put);
    for (int j = 0; put.outputs.wants(kConstant) && j < Fixed; ++j) put(kConstant, j, nan_mask);
    if (!put.outputs.wants_errors()) return;
    report_errors(Errors<D, Lanes>{Fixed, rule.intercept, errors_.data(), nullptr, y.z.data()},
                  sums.noise(rule.knows_noise), put.outputs, put);
  }

  PerColumn<D, Fixed> errors_;
  QuickRestriction<Fixed, D>* restriction_ = nullptr;
};

}  // namespace lw
