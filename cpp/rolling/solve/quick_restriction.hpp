// A ridge and constraints for QuickFit. It works on copies and out of line, so that the factors of
// unrestricted fits can stay in registers.
#pragma once

#include "rolling/solve/window_restriction.hpp"

namespace lw {

template <int Fixed, class D>
class QuickRestriction {
  static constexpr Layout<Fixed> at{};

 public:
  // The model must have no bounds.
  explicit QuickRestriction(const Model& model) : design_(at), y_(at), restriction_(model) {}

  // Returns the lanes whose rank is clear.
  template <bool Lean>
  MaskOf<D> prepare(const MergedDesign<Fixed, D, Lean>& merged, const D& tolerance) {
    for_range<Fixed>(0, at.columns(), [&](int j) {
      design_.d[j] = merged.d[j];
      for_range<Fixed>(0, j, [&](int i) { design_.g[at.pair(i, j)] = merged.g[at.pair(i, j)]; });
      if (j == 0) return;
      design_.origin[j] = merged.origin[j];
      design_.offset[j] = merged.offset[j];
    });
    tolerance_ = tolerance;
    stack();
    return is_clear_;
  }

  // As WindowFit::back_substitute, and it replaces the SSE too.
  Lanes solve(MergedResponse<Fixed>& y, const D& nan_mask) {
    for_range<Fixed>(0, at.columns(), [&](int j) { y_.z[j] = y.z[j]; });
    y_.origin = y.origin;
    y_.offset = y.offset;
    y_.sse = y.sse;
    nan_mask_ = nan_mask;
    solve();
    for_range<Fixed>(0, at.columns(), [&](int j) { y.z[j] = y_.z[j] + nan_mask_; });
    y.sse = y_.sse;
    return nan_mask_;
  }

  Lanes total() const { return restriction_.total(); }
  int constraints() const { return restriction_.given().constraints(); }

 private:
  [[gnu::flatten, gnu::noinline]] void stack() {
    restriction_.stack(design_, false);
    is_clear_ = determinant_is_safe(design_, tolerance_, [](int) { return false; });
    restriction_.prepare_without_bounds(design_);
  }

  [[gnu::flatten, gnu::noinline]] void solve() {
    restriction_.stack(design_, y_);
    design_.back_substitute(y_.z.data());
    nan_mask_ = fma(y_.z[0], 0.0, nan_mask_);
    restriction_.finish(design_, y_, nan_mask_);
  }

  MergedDesign<Fixed, D> design_;
  MergedResponse<Fixed> y_;
  D tolerance_;
  MaskOf<D> is_clear_;
  Lanes nan_mask_;
  WindowRestriction<Fixed, D> restriction_;
};

}  // namespace lw
