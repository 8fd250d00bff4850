// From the factors of a window's tail and head to its results, at any rank and with any statistic.
#pragma once

#include "rolling/solve/quick_fit.hpp"
#include "rolling/solve/sandwich.hpp"

namespace lw {

template <int Fixed, class D>
class FullFit : WindowFit<Fixed, D, false> {
  using Base = WindowFit<Fixed, D, false>;
  using Base::design_, Base::rows_, Base::effective_rows_, Base::too_few_;

 public:
  explicit FullFit(const Model& model)
      : Base(Layout<Fixed>{model.regressors}),
        at_{model.regressors},
        model_(model),
        rule_(model),
        rank_(at_, model),
        errors_(at_.columns()),
        covariance_(at_.columns() * at_.columns()),
        coefficients_(at_.columns()),
        y_(at_),
        sandwich_(model) {
    if (model.restrictions) restriction_ = std::make_unique<WindowRestriction<Fixed, D>>(model);
  }

  // Of packs that have one design.
  [[gnu::flatten, gnu::noinline]] void solve(Packs packs, Places<D> places, const Window& window,
                                             const Report& report) {
    prepare(places.design(window.tail, packs.first), places.design(window.head, packs.first),
            window.has_tail, report, packs.first, packs.has_extremes);
    for (Index pack = packs.first; pack < packs.end; ++pack)
      finish(places.response(window.tail, pack), places.response(window.head, pack), report, pack);
    if (model_.reads_residuals() && report.offset != kNowhere)
      sandwich_.report(report, packs.first, rank_.nan_mask.data(), rows_, effective_rows_,
                       free_rank());
  }

 private:
  void prepare(const D* tail, const D* head, bool has_tail, const Report& report, Index pack,
               bool has_extremes) {
    const Outputs& outputs = *report.outputs;
    this->template count_rows<true>(rule_, tail, head);
    has_tail_ = has_tail;
    merges() ? design_.merge(tail, head) : design_.adopt(head);
    underflow_ = has_extremes && merges() ? design_.underflow_of(head) : D(0.0);
    if (restriction_) underflow_ += restriction_->stack(design_, has_extremes);
    rank_.settle(design_, !too_few_, rank_tolerance(effective_rows_));
    if (restriction_) restriction_->prepare(design_, rank_);
    if (!model_.intercept) rank_.nan_mask[0] = 0.0;
    status_ = only(rank_.rank < double(at_.regressors() + model_.intercept), D(kSingular));
    if (report.later.count > 0 && rank_.any_singular()) find_later_nan_masks(report, pack);
    if (report.offset == kNowhere) return;

    if (outputs.wants(kFitted, kResid))
      last_nan_mask_ = row_nan_mask(report.last.first, pack, uses_last_row());
    if (outputs.wants(kConditionNumber, kResidSkew) || outputs.wants_errors())
      rank_.invert(design_);
    if (outputs.wants(kConditionNumber)) condition_ = rank_.condition_number(design_, !too_few_);
    if (is_dated_) move_intercept(outputs);
    if (outputs.wants_errors() && (!model_.is_robust || sandwich_.is_by_leverage()))
      prepare_errors(outputs);
    if (model_.reads_residuals())
      sandwich_.prepare(design_, rank_, restriction_.get(), errors_.data(), has_extremes);
  }

  void finish(const Lanes* tail, const Lanes* head, const Report& report, Index pack) {
    const Outputs& outputs = *report.outputs;
    const RowWriter put(report, pack);
    merges() ? design_.merge(tail, head, model_.with_sse, y_)
             : design_.adopt(head, model_.with_sse, y_);
    if (restriction_) restriction_->stack(design_, y_);
    rank_.apply(design_, y_);
    const bool with_total = outputs.wants(kR2, kR2Adj, kCorr, kResidSkew, kTotal);
    Lanes explained = with_total ? this->explained_squares(y_) : Lanes(0.0);
    Lanes nan_mask = this->back_substitute(y_) + underflow_, total = explained + y_.sse;
    if (restriction_) restriction_->finish(design_, y_, nan_mask);
    if (restriction_ && with_total) {
      total = restriction_->total();
      explained = total - y_.sse;
    }

    if (report.later.count > 0) predict_later_rows(report, pack, nan_mask);
    if (report.offset == kNowhere) return;

    if (is_dated_) y_.z[0] = fnma(model_.x_origin, y_.z[1], y_.z[0]);
    for (int j = 0; j < at_.columns(); ++j)
      coefficients_[j] = y_.z[j] + (nan_mask + rank_.nan_mask[j]);
    put.put_coefficients(coefficients_.data(), at_);
    put.put_status(this->status_bytes(y_, nan_mask, status_));
    if (!model_.with_statistics) return;
    const Row& last = report.last.first;
    this->report_last_row(y_, last, last.y_of(pack), pack, nan_mask + last_nan_mask_, put);
    auto sums = this->fit_sums(model_.intercept, free_rank(), nan_mask, y_.sse, explained);
    sums.total = total, sums.condition_number = condition_;
    if (at_.regressors() == 1) sums.only_slope = coefficients_[1];
    if (restriction_) sums.only_slope = kNaN;
    report_statistics(sums, outputs, put);
    for (int j = 1; outputs.wants(kConstant) && j < at_.columns(); ++j)
      put(kConstant, j - 1, rank_.slope_of_constant(j) + nan_mask);
    if (model_.reads_residuals()) sandwich_.note(y_, nan_mask, total);
    if (outputs.wants_errors() && !model_.is_robust) {
      report_errors(Errors<D, Lanes>{at_.regressors(), model_.intercept, errors_.data(),
                                     covariance_.data(), coefficients_.data()},
                    sums.noise(model_.knows_noise()), outputs, put);
    }
  }

  // A small merge costs too little to be worth the code that skips it.
  bool merges() const { return Fixed != kAnyRegressors || has_tail_; }
  D free_rank() const {
    return restriction_ ? rank_.rank - double(restriction_->given().constraints()) : rank_.rank;
  }
  bool uses_last_row() const {
    return model_.forecast != Forecast::kEvenGap &&
           (!model_.window_weights || model_.window_weights[model_.window - 1] > 0);
  }

  // To where dates count from; see Options::x_origin.
  [[gnu::noinline]] void move_intercept(const Outputs& outputs) {
    rank_.nan_mask[0] += rank_.nan_mask[1];
    if (outputs.wants_errors()) rank_.move_intercept(model_.x_origin);
    const D variance = design_.d[1].value * design_.d[0].reciprocal;
    condition_ = condition_of_line<D>(design_.u(0, 1) + model_.x_origin, variance);
  }

  [[gnu::noinline]] void find_later_nan_masks(const Report& report, Index pack) {
    const LaterRows& later = report.later;
    later_nan_masks_.resize(later.count);
    for (Index i = 0; i < later.count; ++i)
      later_nan_masks_[i] = row_nan_mask(later.rows[i], pack, false);
  }

  void predict_later_rows(const Report& report, Index pack, LanesRef nan_mask) const {
    const LaterRows& later = report.later;
    const RowWriter put(report, pack);
    for (Index i = 0; i < later.count; ++i) {
      const Row row = later.rows[i];
      const Index offset = i * report.targets + pack * kLanes;
      Lanes above = this->above_origin(y_, row, pack) + nan_mask;
      if (rank_.any_singular()) above += later_nan_masks_[i];
      put.store(this->residual(y_, row.y_of(pack), above), later.resid + offset);
      if (later.fitted) put.store(this->finite_or_nan(y_.origin + above), later.fitted + offset);
    }
  }

  void prepare_errors(const Outputs& outputs) {
    const int columns = at_.columns();
    if (restriction_) restriction_->invert(rank_);
    const auto covariance = [&](int i, int j) {
      return restriction_ ? restriction_->covariance(design_, i, j) : rank_.covariance(i, j);
    };
    for (int j = outputs.wants(kAlphaSe, kAlphaT, kCoefCov) ? 0 : 1; j < columns; ++j) {
      errors_[j] = sqrt(covariance(j, j)) + rank_.nan_mask[j];
    }
    for (int i = 0; outputs.wants(kCoefCov) && i < columns; ++i) {
      for (int j = i; j < columns; ++j) {
        covariance_[i * columns + j] = covariance_[j * columns + i] =
            covariance(i, j) + (rank_.nan_mask[i] + rank_.nan_mask[j]);
      }
    }
  }

  // NaN where a singular fit does not determine the row's value. It does for the rows it used.
  D row_nan_mask(const Row& row, Index pack, bool in_window) const {
    if (!rank_.any_singular()) return 0.0;
    const D nan_mask = rank_.nan_unless_determined(row.design_of(pack), rows_);
    return in_window ? unless(RowAdder<Fixed, D, false>::can_use(row, pack), nan_mask) : nan_mask;
  }

  Layout<Fixed> at_;
  Model model_;
  WindowRule rule_;
  bool has_tail_ = true, is_dated_ = model_.x_origin != 0;
  WindowRank<Fixed, D> rank_;
  D status_ = 0.0, underflow_ = 0.0, condition_ = 0.0, last_nan_mask_ = 0.0;
  PerColumn<D, Fixed> errors_;
  std::vector<D> covariance_, later_nan_masks_;
  PerColumn<Lanes, Fixed> coefficients_;
  MergedResponse<Fixed> y_;
  Sandwich<Fixed, D> sandwich_;
  std::unique_ptr<WindowRestriction<Fixed, D>> restriction_;
};

}  // namespace lw
