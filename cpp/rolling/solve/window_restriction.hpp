// A ridge, constraints and bounds, on a window's merged factor. Its steps come in this order.
#pragma once

#include "restricted/bounded_fit.hpp"
#include "rolling/factor/kernel.hpp"
#include "rolling/solve/window_rank.hpp"

namespace lw {

template <int Fixed, class D>
class WindowRestriction {
 public:
  using Design = MergedDesign<Fixed, D>;

  explicit WindowRestriction(const Model& model)
      : given_(model.restrictions->front()),
        at_{model.regressors},
        with_sse_(model.with_sse),
        unrestricted_(at_),
        stacking_(at_),
        projection_(at_),
        unrestricted_z_(at_.columns()),
        stacked_z_(at_.columns()) {
    if (given_.has_bounds()) bounded_ = std::make_unique<BoundedFit<Lanes>>(model.regressors);
  }

  const Restrictions& given() const { return given_; }
  const Constraints<Fixed, D>& constraints() const { return stacking_.constraints; }
  const OrthogonalRows<Fixed, D>& normals() const { return projection_.normals; }

  // Before the rank is judged. Returns NaN where a weight underflowed, and else 0.
  [[gnu::flatten, gnu::noinline]] D stack(Design& design, bool has_extremes) {
    if (with_sse_) unrestricted_.assign(design);
    stacking_.add_rows(given_, design);
    if (bounded_) bounded_->design.assign(design);
    return has_extremes ? stacking_.underflow_of(given_) : D(0.0);
  }

  [[gnu::flatten, gnu::noinline]] void prepare(const Design& design,
                                               const WindowRank<Fixed, D>& rank) {
    if (bounded_) return bounded_->prepare(given_, [&](int j) { return rank.is_dropped(j); });
    prepare_without_bounds(design);
  }
  void prepare_without_bounds(const Design& design) {
    if (given_.constraints() > 0) projection_.prepare(stacking_.constraints, design);
  }

  // Before the rank's drops are replayed on the response.
  void stack(const Design& design, MergedResponse<Fixed>& y) {
    for (int j = 1; with_sse_ && j < at_.columns(); ++j) unrestricted_z_[j] = y.z[j];
    unrestricted_sse_ = y.sse;
    stacking_.add_rows(given_, design, y.z.data());
    for (int j = 0; bounded_ && j < at_.columns(); ++j) stacked_z_[j] = y.z[j];
  }

  // Replaces the stacked fit's coefficients and SSE. `nan_mask` is NaN where there is no fit.
  [[gnu::flatten, gnu::noinline]] void finish(const Design& design, MergedResponse<Fixed>& y,
                                              Lanes& nan_mask) {
    Lanes* const slopes = y.z.data();
    bool is_settled = false;
    if (bounded_) {
      bounded_->solve(stacked_z_.data(), !is_nan(nan_mask), slopes);
    } else {
      is_settled = projection_.correct(given_, stacking_.constraints, design, slopes);
    }
    Lanes alpha = y.origin + y.offset;
    for (int j = at_.regressors(); j > 0; --j) {
      if (!bounded_ && given_.is_pinned(j)) slopes[j] = given_.pinned[j];
      alpha = fnma(design.origin[j] + design.offset[j], slopes[j], alpha);
    }
    y.z[0] = alpha;
    y.sse = unrestricted_sse_;
    for (int i = 1; with_sse_ && i < at_.columns(); ++i) {
      const Lanes residual = unrestricted_z_[i] - unrestricted_.times(i, slopes);
      y.sse = fma(unrestricted_.d[i].reciprocal * residual, residual, y.sse);
    }
    nan_mask = fma(alpha, 0.0, nan_mask);
    if (!is_settled || constraints().is_graded())
      nan_mask += unless(given_.holds(slopes), Lanes(kNaN));
  }

  // The squares of y, about its mean if there is an intercept. NaN where they are 0.
  Lanes total() const {
    Lanes squares = unrestricted_sse_;
    for (int i = 1; i < at_.columns(); ++i)
      squares =
          fma(unrestricted_.d[i].reciprocal * unrestricted_z_[i], unrestricted_z_[i], squares);
    return select(squares > 0.0, squares, Lanes(kNaN));
  }

  // Prepares `covariance`, once `rank` has inverted the design.
  [[gnu::noinline]] void invert(const WindowRank<Fixed, D>& rank) {
    const int columns = at_.columns();
    roots_.assign(columns * columns, D(0.0));
    for (int i = 0; i < columns; ++i) {
      if (given_.is_pinned(i)) continue;
      D* const root = &roots_[i * columns];
      for (int k = i; k < columns; ++k) root[k] = k == i ? D(1.0) : rank.inverse(i, k);
      projection_.normals.remove(root);
    }
    if (!constraints().is_graded()) return;
    PerColumn<D, Fixed> changes(columns);
    for (int k = 1; k < columns; ++k) {
      for (int i = 1; i < columns; ++i) changes[i] = roots_[i * columns + k];
      constraints().substitute(changes.data(), false);
      for (int i = 1; i < columns; ++i) roots_[i * columns + k] = changes[i];
    }
  }

  // As WindowRank's, but under the constraints.
  [[gnu::noinline]] D covariance(const Design& design, int i, int j) const {
    const int columns = at_.columns();
    D entry = 0.0;
    for (int k = 0; k < columns; ++k)
      entry = fma(design.d[k].reciprocal * roots_[i * columns + k], roots_[j * columns + k], entry);
    return entry;
  }

 private:
  const Restrictions& given_;
  Shape<Fixed> at_;
  bool with_sse_;
  UnitTriangle<Fixed, D> unrestricted_;  // of the window's own rows
  Stacking<Fixed, D> stacking_;
  Projection<Fixed, D, Lanes> projection_;
  std::unique_ptr<BoundedFit<Lanes>> bounded_;
  PerColumn<Lanes, Fixed> unrestricted_z_, stacked_z_;
  Lanes unrestricted_sse_;
  std::vector<D> roots_;
};

}  // namespace lw
