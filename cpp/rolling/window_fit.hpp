// From the factors of a window's tail and head to its results.
#pragma once

#include "model/statistics.hpp"
#include "rolling/sandwich.hpp"

namespace lw {

// What a window needs for a fit.
struct WindowRule {
  explicit WindowRule(const Model& model)
      : min_obs(model.min_obs),
        longest_idle(model.longest_idle()),
        least_relevant(model.window_weights ? model.fewest_rows(model.regressors) : 0),
        has_relevance(model.has_relevance()) {}

  double min_obs, longest_idle, least_relevant;
  bool has_relevance;
};

// How many rows a window has, and whether they are enough.
template <class D>
struct WindowSize {
  template <int Fixed, bool Lean>
  void measure(Layout<Fixed, Lean> at, const WindowRule& rule, const D* tail, const D* head) {
    rows = effective_rows = tail[at.kCount] + head[at.kCount];
    relevance_scale = 1.0;
    too_few = rows < rule.min_obs;
    if (Lean || !rule.has_relevance) return;
    const D relevance = tail[at.relevance()] + head[at.relevance()];
    relevance_scale = relevance / (tail[at.relevance_squares()] + head[at.relevance_squares()]);
    effective_rows = relevance * relevance_scale;
    too_few = too_few || min(tail[at.idle()], head[at.idle()]) > rule.longest_idle ||
              tail[at.relevant_count()] + head[at.relevant_count()] < rule.least_relevant;
  }

  D rows, effective_rows, relevance_scale;
  MaskOf<D> too_few;
};

// Turns z into the coefficients. Returns 0, or NaN where rows are too few or anything overflowed:
// the intercept depends on every slope, so it is the only one to check.
template <int Fixed, class D, bool Lean>
inline Lanes solve_response(const MergedDesign<Fixed, D, Lean>& design, const WindowSize<D>& size,
                            MergedResponse<Fixed>& y) {
  design.back_substitute(y.z.data());
  return fma(y.z[0], 0.0, only(size.too_few, D(kNaN)));
}

// The common case, small enough to stay in registers: coefficients alone, at clearly full rank.
template <int Fixed, class D, bool Lean>
class QuickFit {
 public:
  explicit QuickFit(Layout<Fixed, Lean> at) : design_(at) {}

  // Returns false, for FullFit to take over, where the rank is in doubt.
  bool prepare(const WindowRule& rule, const D& tolerance, const D* tail, const D* head) {
    size_.measure(design_.at, rule, tail, head);
    design_.merge(tail, head);
    return !any(!size_.too_few &&
                !determinant_is_safe(design_, tolerance, [](int) { return false; }));
  }

  // Returns false too where y `must_vary`, and may not.
  bool finish(const Lanes* tail, const Lanes* head, const RowWriter& writer, Index pack,
              bool must_vary) const {
    MergedResponse<Fixed> y(design_.at);
    design_.merge(tail, head, false, y);
    if (must_vary && any(y.z[1] + only(size_.too_few, D(kNaN)) == 0.0)) return false;
    Lanes blank = solve_response(design_, size_, y);
    // Nothing overflows without extremes, and only a shared design lets a gap in y come this far.
    if constexpr (kLanesOf<D> > 1) blank = only(size_.too_few, D(kNaN));
    for (int j = 0; j < design_.at.columns(); ++j) y.z[j] += blank;
    writer.put_fit(pack, y.z, blank, size_.too_few, Lanes(kOk));
    return true;
  }

 private:
  WindowSize<D> size_;
  MergedDesign<Fixed, D, Lean> design_;
};

// Any rank and any statistic.
template <int Fixed, class D>
class FullFit {
 public:
  explicit FullFit(const Model& model)
      : at_{model.regressors},
        model_(model),
        rule_(model),
        design_(at_),
        rank_(at_, model.intercept),
        spread_(at_.columns()),
        covariance_(at_.columns() * at_.columns()),
        coefficients_(at_.columns()),
        y_(at_),
        sandwich_(model) {
    if (model.is_restricted) restriction_ = std::make_unique<WindowRestriction<Fixed, D>>(model);
  }

  // The work on a design, which is that of `pack` and of any packs that share it.
  void prepare(const D* tail, const D* head, bool has_tail, const Report& report, Index pack,
               bool has_extremes) {
    const Outputs& outputs = *report.outputs;
    size_.measure(at_, rule_, tail, head);
    has_tail_ = has_tail;
    merges() ? design_.merge(tail, head) : design_.adopt(head);
    spoilage_ = has_extremes && merges() ? design_.spoilage_of(head) : D(0.0);
    if (restriction_) spoilage_ += restriction_->stack(design_, has_extremes);
    rank_.settle(design_, !size_.too_few, rank_tolerance(size_.effective_rows));
    if (restriction_) restriction_->prepare(design_, rank_);
    if (!model_.intercept) rank_.blank[0] = 0.0;
    status_ = only(rank_.rank < double(at_.regressors() + model_.intercept), D(kSingular));
    if (report.next_offset != kNowhere && rank_.any_singular()) find_next_blanks(report, pack);
    if (report.offset == kNowhere) return;

    if (outputs.wants(kFitted, kResid)) last_blank_ = row_blank(report.last, pack, uses_last_row());
    if (outputs.wants(kConditionNumber, kResidSkew) || outputs.wants_errors())
      rank_.invert(design_);
    if (outputs.wants(kConditionNumber))
      condition_ = rank_.condition_number(design_, !size_.too_few);
    if (is_dated_) move_intercept(outputs);
    if (outputs.wants_errors() && (!model_.is_robust || sandwich_.is_by_leverage()))
      prepare_errors(outputs);
    if (model_.reads_residuals())
      sandwich_.prepare(design_, rank_, restriction_.get(), spread_.data(), has_extremes);
  }

  void finish(const Lanes* tail, const Lanes* head, const Report& report, Index pack) {
    const Outputs& outputs = *report.outputs;
    const RowWriter writer(report);
    merges() ? design_.merge(tail, head, model_.with_sse, y_)
             : design_.adopt(head, model_.with_sse, y_);
    if (restriction_) restriction_->stack(design_, y_);
    rank_.apply(design_, y_);
    Lanes explained = 0.0;
    const bool with_total = outputs.wants(kR2, kR2Adj, kResidSkew) || model_.centres_r2;
    if (with_total) {
      for (int j = 1; j < at_.columns(); ++j)
        explained = fma(design_.d[j].reciprocal * y_.z[j], y_.z[j], explained);
    }
    Lanes blank = solve_response(design_, size_, y_) + spoilage_, total = explained + y_.sse;
    if (restriction_) restriction_->finish(design_, y_, blank);
    if (restriction_ && with_total) {
      total = restriction_->total();
      explained = (total = select(total > 0.0, total, Lanes(kNaN))) - y_.sse;
    }

    if (report.next_offset != kNowhere) predict_next(report, pack, blank);
    if (report.offset == kNowhere) return;

    if (is_dated_) y_.z[0] = fnma(model_.x_origin, y_.z[1], y_.z[0]);
    for (int j = 0; j < at_.columns(); ++j) coefficients_[j] = y_.z[j] + (blank + rank_.blank[j]);
    Lanes status = status_;
    if (model_.centres_r2) status = unless(total + rank_.blank[0] > 0.0, Lanes(kSingular));
    writer.put_fit(pack, coefficients_, blank, size_.too_few, status);
    if (!model_.with_statistics) return;
    if (outputs.wants(kFitted, kResid)) {
      const Lanes above = above_origin(report.last, pack) + (blank + last_blank_);
      if (outputs.wants(kFitted)) writer.put(pack, kFitted, 0, finite_or_nan(y_.origin + above));
      if (outputs.wants(kResid)) writer.put(pack, kResid, 0, residual(report.last, pack, above));
    }
    Summary<D, Lanes> summary{.centred = model_.intercept,
                              .nobs = size_.rows,
                              .effective_rows = size_.effective_rows,
                              .relevance_scale = size_.relevance_scale,
                              .rank = free_rank(),
                              .condition_number = condition_,
                              .blank = blank,
                              .sse = y_.sse,
                              .explained = explained,
                              .total = total,
                              .unit = 1.0};
    if (model_.centres_r2 && model_.restrictions)
      summary.sse = select(total > 0.0, total, Lanes(kNaN)), summary.rank = 1.0;
    const auto put = [&](Field field, Index plane, LanesRef value) {
      writer.put(pack, field, plane, value);
    };
    report_statistics(summary, outputs, put);
    if (outputs.wants(kConstant)) report_constant(report, pack);
    if (model_.reads_residuals()) sandwich_.note(y_, blank, total);
    if (outputs.wants_errors() && !model_.is_robust) {
      report_errors(Errors<D, Lanes>{at_.regressors(), model_.intercept, spread_.data(),
                                     covariance_.data(), coefficients_.data()},
                    summary.noise(), outputs, put);
    }
  }

  // After the last of the design's packs.
  void conclude(const Report& report, Index first) {
    if (model_.reads_residuals() && report.offset != kNowhere)
      sandwich_.report(report, first, rank_.blank.data(), size_.rows, size_.effective_rows,
                       free_rank());
  }

 private:
  // A small merge costs too little to be worth the code that skips it.
  bool merges() const { return Fixed != kAnyRegressors || has_tail_; }
  D free_rank() const {
    return restriction_ ? rank_.rank - double(restriction_->given().constraints()) : rank_.rank;
  }
  bool uses_last_row() const {
    return !model_.window_weights || model_.window_weights[model_.window - 1] > 0;
  }
  static Lanes finite_or_nan(LanesRef value) { return fma(value, 0.0, value); }

  // To where dates count from; see Options::x_origin.
  [[gnu::noinline]] void move_intercept(const Outputs& outputs) {
    rank_.blank[0] += rank_.blank[1];
    if (outputs.wants_errors()) rank_.move_intercept(model_.x_origin);
    const D variance = design_.d[1].value * design_.d[0].reciprocal;
    condition_ = condition_of_line<D>(design_.u(0, 1) + model_.x_origin, variance);
  }

  [[gnu::noinline]] void report_constant(const Report& report, Index pack) const {
    for (int j = 1; j < at_.columns(); ++j)
      RowWriter(report).put(pack, kConstant, j - 1, rank_.slope_of_constant(j));
  }

  [[gnu::noinline]] void find_next_blanks(const Report& report, Index pack) {
    next_blanks_.resize(report.next_count);
    for (Index i = 0; i < report.next_count; ++i)
      next_blanks_[i] = row_blank(report.next[i], pack, false);
  }

  void predict_next(const Report& report, Index pack, LanesRef blank) const {
    double* to = report.outputs->plane(kResidOos) + report.next_offset;
    Row row = report.next.first;
    for (Index i = 0;; row = report.next[i], to += report.targets) {
      Lanes above = above_origin(row, pack) + blank;
      if (rank_.any_singular()) above += next_blanks_[i];
      RowWriter(report).store(pack, residual(row, pack, above), to);
      if (++i == report.next_count) return;
    }
  }

  void prepare_errors(const Outputs& outputs) {
    const int columns = at_.columns();
    if (restriction_) restriction_->invert(rank_);
    const auto covariance = [&](int i, int j) {
      return restriction_ ? restriction_->covariance(design_, i, j) : rank_.covariance(i, j);
    };
    for (int j = outputs.wants(kAlphaSe, kAlphaT, kCoefCov) ? 0 : 1; j < columns; ++j) {
      spread_[j] = sqrt(covariance(j, j)) + rank_.blank[j];
    }
    for (int i = 0; outputs.wants(kCoefCov) && i < columns; ++i) {
      for (int j = i; j < columns; ++j) {
        covariance_[i * columns + j] = covariance_[j * columns + i] =
            covariance(i, j) + (rank_.blank[i] + rank_.blank[j]);
      }
    }
  }

  // NaN where a singular fit does not determine the row's value. It does for the rows it used.
  D row_blank(const Row& row, Index pack, bool in_window) const {
    if (!rank_.any_singular()) return 0.0;
    const Lanes* design = row.design + pack * row.design_stride;
    const D blank = rank_.blank_unless_determined(design, size_.rows);
    if (!in_window) return blank;
    MaskOf<D> used = narrow<D>(design[0]) > 0.0;
    if constexpr (kLanesOf<D> > 1) used = used && !is_nan(row.y[pack]);
    return only(!used, blank);
  }

  // The fit at a row, measured from y's origin so that a high level costs the residual no digits.
  Lanes above_origin(const Row& row, Index pack) const {
    const Lanes* x = row.design + pack * row.design_stride;
    Lanes value = y_.offset;
    for (int j = 1; j < at_.columns(); ++j) {
      value = fma((narrow<D>(x[j]) - design_.origin[j]) - design_.offset[j], y_.z[j], value);
    }
    return value;
  }
  Lanes residual(const Row& row, Index pack, LanesRef above) const {
    return finite_or_nan((row.y[pack] - y_.origin) - above);
  }

  Layout<Fixed> at_;
  Model model_;
  WindowRule rule_;
  bool has_tail_ = true, is_dated_ = model_.x_origin != 0;
  WindowSize<D> size_;
  MergedDesign<Fixed, D> design_;
  WindowRank<Fixed, D> rank_;
  D status_ = 0.0, spoilage_ = 0.0, condition_ = 0.0, last_blank_ = 0.0;
  PerColumn<D, Fixed> spread_;
  std::vector<D> covariance_, next_blanks_;
  PerColumn<Lanes, Fixed> coefficients_;
  MergedResponse<Fixed> y_;
  Sandwich<Fixed, D> sandwich_;
  std::unique_ptr<WindowRestriction<Fixed, D>> restriction_;
};

}  // namespace lw
