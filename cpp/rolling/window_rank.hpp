// The rank rule on a window's factor, in tiers: a determinant bound clears almost every window,
// flat columns are settled in the lanes, a bound from the inverse clears most of the rest, and
// only what remains goes to the SVD.
#pragma once

#include <numbers>

#include "dense/dependence.hpp"
#include "model/panel.hpp"
#include "rolling/merge.hpp"

namespace lw {

// With unit columns, the squares of all singular values but the least multiply to less than e,
// and the largest is at most the number of columns. So the determinant bounds the condition.
template <int Fixed, class D, bool Lean, class IsDropped>
inline MaskOf<D> determinant_is_safe(const MergedDesign<Fixed, D, Lean>& design, const D& tolerance,
                                     IsDropped dropped) {
  D bound = tolerance * tolerance * (std::numbers::e * design.at.columns());
  D limit = 1.0;
  for (int j = 1; j < design.at.columns(); ++j) {
    if (j < design.at.regressors()) {
      bound *= select(dropped(j), D(1.0), design.norm(j) * design.d[j].reciprocal);
    } else {  // without waiting for the last division
      bound *= select(dropped(j), D(1.0), design.norm(j));
      limit = select(dropped(j), D(1.0), design.d[j].value);
    }
  }
  return bound > 0.0 && max(D(kVanished), bound) < limit;  // an empty pivot makes the bound 0
}

template <int Fixed, class D>
class WindowRank {
 public:
  using Design = MergedDesign<Fixed, D>;

  WindowRank(Layout<Fixed> at, bool intercept)
      : blank(at.columns()),
        at_(at),
        intercept_(intercept),
        stages_{Stage(at), Stage(at)},
        constant_(at.columns()),
        norm_(at.columns()),
        inverse_(at.pairs()),
        scale_(at.columns()) {}

  // Drops one column for each dependence, in the lanes of `live`. Any such choice gives the same
  // fitted values, and the same coefficients outside the dependences.
  void settle(Design& design, MaskOf<D> live, const D& tolerance) {
    rank = double(at_.regressors() + intercept_);
    for (D& entry : blank) entry = 0.0;
    stages_[kFlat].used = stages_[kDependent].used = false;
    tolerance_ = tolerance;
    if (!any(live && !determinant_is_safe(design, tolerance, [](int) { return false; }))) return;
    settle_doubtful(design, live);
  }

  // Repeats the drops on a response.
  void apply(const Design& design, MergedResponse<Fixed>& y) const {
    for (const Stage& stage : stages_) {
      for (int j = 1; stage.used && j < at_.columns(); ++j) {
        if (any(stage.dropped[j])) design.drop_column(j, stage.scale[j], stage.turns, y);
      }
    }
  }

  bool any_singular() const { return stages_[kFlat].used || stages_[kDependent].used; }

  // 0 in lanes whose fit determines the value at regressors `x`, and NaN in the others.
  D blank_unless_determined(const Lanes* x, const D& rows) const {
    D result = 0.0;
    for (int j = 1; stages_[kFlat].used && j < at_.columns(); ++j) {
      NullProduct<D> product;  // the column, less its constant
      product.add(narrow<D>(x[j]));
      product.add(-constant_[j]);
      const auto strays = product.strays(2.0 * tolerance_ * sqrt(rows));
      result += only(stages_[kFlat].dropped[j] && strays, D(kNaN));
    }
    for (int lane = 0; stages_[kDependent].used && lane < kLanesOf<D>; ++lane) {
      const auto entry = [&](int j) { return j == 0 ? 1.0 : x[j][lane]; };
      if (!dependences_[lane].determines(entry)) lane_of(result, lane) = kNaN;
    }
    return result;
  }

  // Prepares `covariance`.
  void invert(const Design& design) {
    for (int i = at_.columns() - 1; i >= 0; --i) {
      scale_[i] = design.d[i].reciprocal;
      for (int j = i + 1; j < at_.columns(); ++j) {
        D entry = -design.u(i, j);
        for (int k = i + 1; k < j; ++k) {
          entry = fnma(design.u(i, k), inverse_[at_.pair(k, j)], entry);
        }
        inverse_[at_.pair(i, j)] = entry;
      }
    }
  }

  // Entry (i, j) of the inverse of X'WX, for i <= j.
  D covariance(int i, int j) const {
    D entry = i == j ? scale_[j] : scale_[j] * inverse_[at_.pair(i, j)];
    for (int k = j + 1; k < at_.columns(); ++k) {
      entry = fma(scale_[k] * inverse_[at_.pair(i, k)], inverse_[at_.pair(j, k)], entry);
    }
    return entry;
  }

  [[gnu::noinline]] D condition_number(const Design& design, MaskOf<D> live) {
    D result = kInfinity;
    for (int lane = 0; lane < kLanesOf<D>; ++lane) {
      if (lane_of(live, lane) && lane_of(rank, lane) == at_.regressors() + intercept_) {
        extract(design, lane);
        lane_of(result, lane) = scaled_.condition_number();
      }
    }
    return result;
  }

  D rank;
  PerColumn<D, Fixed> blank;  // NaN for the columns that take part in a dependence, else 0

 private:
  enum { kFlat, kDependent };

  struct Stage {
    explicit Stage(Layout<Fixed> at) : dropped(at.columns()), scale(at.columns()), turns(at) {}
    bool used = false;
    PerColumn<MaskOf<D>, Fixed> dropped;
    PerColumn<D, Fixed> scale;
    Turns<Fixed, D> turns;
  };

  [[gnu::noinline]] void settle_doubtful(Design& design, MaskOf<D> live) {
    const int columns = at_.columns();
    const D tolerance_squared = tolerance_ * tolerance_;
    Stage& flat = stages_[kFlat];
    norm_[0] = design.d[0].value;
    for (int j = 1; j < columns; ++j) {
      const D centred = design.centred_norm(j);
      norm_[j] = design.norm(j);
      constant_[j] = design.u(0, j);
      flat.dropped[j] = live && centred < fma(tolerance_squared, norm_[j], kVanished);
      blank[j] = only(flat.dropped[j], D(kNaN));
      blank[0] += only(norm_[j] > kVanished, blank[j]);
    }
    drop(design, flat);
    const auto is_flat = [&](int j) -> MaskOf<D> { return flat.dropped[j]; };
    MaskOf<D> doubtful = live && !determinant_is_safe(design, tolerance_, is_flat);
    if (!any(doubtful)) return;

    invert(design);
    D inverse_norm = 0.0;
    for (int j = 0; j < columns; ++j) inverse_norm = fma(norm_[j], covariance(j, j), inverse_norm);
    doubtful = doubtful && !(inverse_norm * tolerance_squared < 0.25 / columns);
    for (int j = 1; j < columns; ++j) {
      doubtful = doubtful || (live && !is_flat(j) && design.d[j].reciprocal == 0.0);
    }
    if (any(doubtful)) settle_by_svd(design, doubtful);
  }

  void settle_by_svd(Design& design, MaskOf<D> doubtful) {
    std::vector<D> dropped(at_.columns(), D(0.0));
    for (int lane = 0; lane < kLanesOf<D>; ++lane) {
      Dependence& dependence = dependences_[lane];
      dependence = {};
      if (!lane_of(doubtful, lane)) continue;
      extract(design, lane);
      dependence = scaled_.find_dependence(lane_of(tolerance_, lane));
      for (const int j : dependence.dropped) lane_of(dropped[j], lane) = 1;
      for (int j = 0; j < at_.columns(); ++j) {
        if (dependence.involves(j)) lane_of(blank[j], lane) = kNaN;
      }
    }
    for (int j = 1; j < at_.columns(); ++j) stages_[kDependent].dropped[j] = dropped[j] > 0.0;
    drop(design, stages_[kDependent]);
  }

  void drop(Design& design, Stage& stage) {
    for (int j = 1; j < at_.columns(); ++j) {
      if (!any(stage.dropped[j])) continue;
      stage.used = true;
      rank = rank - only(stage.dropped[j], D(1.0));
      stage.scale[j] = design.drop_column(j, stage.dropped[j], stage.turns);
    }
  }

  // Puts one lane's triangle, less its flat columns, in scaled_.
  void extract(const Design& design, int lane) {
    const auto is_used = [&](int j) {
      if (j == 0) return intercept_;
      return !(stages_[kFlat].used && lane_of(stages_[kFlat].dropped[j], lane));
    };
    scaled_.assign(at_.columns(), is_used, [&](int i, int j) {
      const double root = std::sqrt(lane_of(design.d[i].value, lane));
      return i == j ? root : root * lane_of(design.u(i, j), lane);
    });
  }

  Layout<Fixed> at_;
  bool intercept_;
  D tolerance_;
  Stage stages_[2];
  PerColumn<D, Fixed> constant_, norm_;
  PerPair<D, Fixed> inverse_;  // of u
  PerColumn<D, Fixed> scale_;  // the inverse of d, or 0
  ScaledTriangle scaled_;
  Dependence dependences_[kLanesOf<D>];
};

}  // namespace lw
