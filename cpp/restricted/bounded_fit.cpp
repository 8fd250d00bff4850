#include "restricted/bounded_fit.hpp"

#include "base/parallel.hpp"
#include "base/tolerances.hpp"

namespace lw {
namespace {

constexpr int kAnchoredRounds = 3, kStallsOfCycle = 2;
constexpr double kDetermined = 1 - 1e-12;

}  // namespace

template <class V>
BoundedFit<V>::BoundedFit(int regressors)
    : design({regressors}),
      columns_(regressors + 1),
      constraints_(design.at),
      free_(design.at),
      turns_(design.at),
      projection_(design.at),
      pattern_(design.at),
      rotations_(columns_) {
  for (Vector* vector : {&reach_, &norms_, &anchors_, &held_, &share_, &z_, &slopes_, &before_,
                         &best_, &residuals_, &pulls_}) {
    vector->assign(columns_, V(0.0));
  }
}

// A dependent column cannot be dropped, since its bounds count. Its anchor is far heavier than the
// rounding that is left of it, and far lighter than the column, so each round gains half the digits
// or more.
template <class V>
void BoundedFit<V>::prepare(const Restrictions& restrictions) {
  given_ = &restrictions;
  constraints_.balance(restrictions, design);
  for (int j = 1; j < columns_; ++j) {
    const V centred = design.centred_norm(j);
    norms_[j] = sqrt(centred);
    if (any(anchors_[j] > 0.0)) {
      const V norm = design.norm(j);
      anchors_[j] *= select(centred > fma(V(kRoundingOfSquares), norm, V(1e-270)),
                            kEpsilon * sqrt(norm) * norms_[j], norm + 1.0);
    }
    reach_[j] = 0.0;
  }
  for (int c = 0; c < restrictions.constraints(); ++c) {
    const double* const row = restrictions.row(c);
    V squares = 0.0;
    for (int j = 1; j < columns_; ++j)
      squares = fma(constraints_.rows.metric[j], V(row[j] * row[j]), squares);
    const V per_length = 1.0 / sqrt(squares);
    for (int j = 1; j < columns_; ++j) reach_[j] = max(reach_[j], abs(row[j]) * per_length);
  }
}

template <class V>
void BoundedFit<V>::solve(const V* z, MaskOf<V> live, V* slopes) {
  MaskOf<V> is_anchored{};
  for (int j = 1; j < columns_; ++j) {
    slopes_[j] = given_->start[j], held_[j] = 0.0;
    is_anchored = is_anchored || anchors_[j] > 0.0;
  }
  V stalls = 0.0, y_squares = 0.0;
  for (int j = 1; j < columns_; ++j)
    y_squares = fma(z[j] * design.d[j].reciprocal, z[j], y_squares);
  for (int round = 1; any(live) && round < 100 + 10 * columns_; ++round) {
    before_ = slopes_;
    begin_round(z);
    for (MaskOf<V> moving = live; any(moving);) moving = walk(moving);

    const V left = find_pulls(z);
    V moved = 0.0, size = sqrt(y_squares);
    for (int j = 1; j < columns_; ++j) {
      moved = fma(norms_[j], abs(slopes_[j] - before_[j]), moved);
      size = fma(norms_[j], abs(slopes_[j]), size);
    }
    // At a corner that more bounds meet than it needs, a round may only exchange them.
    const V noise = 4 * kEpsilon * size;
    stalls = unless(moved > noise, stalls + 1.0);
    const double most_stalls = 1.5 + (columns_ + kStallsOfCycle) * given_->constraints();
    MaskOf<V> may_gain = live && left > noise * noise && stalls < most_stalls;
    live = round < kAnchoredRounds ? live && is_anchored : MaskOf<V>{};
    for (int j = 1; j < columns_; ++j) {
      const MaskOf<V> is_freed = may_gain && held_[j] * pulls_[j] < 0.0;
      held_[j] = unless(is_freed, held_[j]);
      live = live || is_freed;
      // Freeing them all may go round in a cycle there. Freeing the first cannot (Bland, 1977).
      may_gain = may_gain && !(is_freed && stalls > kStallsOfCycle - 0.5);
    }
  }
  snap();
  for (int j = 1; j < columns_; ++j) slopes[j] = select(live, V(kNaN), slopes_[j]);
}

template <class V>
void BoundedFit<V>::begin_round(const V* z) {
  free_.assign(design);
  std::copy_n(z, columns_, z_.data());
  for (int j = 1; j < columns_; ++j) {
    if (!any(anchors_[j] > 0.0)) continue;
    for (int k = j; k < columns_; ++k) best_[k] = double(k == j);
    free_.add_row(best_.data(), j, anchors_[j], rotations_.data());
    free_.add_response(slopes_[j], j, rotations_.data(), z_.data());
  }
  for (int j = columns_ - 1; j > 0; --j) drop(j, is_held(j));
}

// Moves the column, times its slope, to the side of y.
template <class V>
void BoundedFit<V>::drop(int column, MaskOf<V> dropped) {
  if (!any(dropped)) return;
  if (columns_ > 32) check_interrupt();
  const V slope = only(dropped, slopes_[column]);
  for (int i = 1; i < column; ++i) z_[i] = fnma(free_.g[free_.at.pair(i, column)], slope, z_[i]);
  z_[column] = fnma(free_.d[column].value, slope, z_[column]);
  V sse = 0.0;
  const V scale = free_.drop_column(column, dropped, turns_);
  free_.drop_column(column, scale, turns_, z_.data(), sse);
}

// Goes toward the best fit of the free slopes. Returns the lanes in which a bound was in the way.
template <class V>
MaskOf<V> BoundedFit<V>::walk(MaskOf<V> moving) {
  best_ = z_;
  free_.back_substitute(best_.data());
  for (int j = 1; j < columns_; ++j) best_[j] = select(is_held(j), slopes_[j], best_[j]);
  constraints_.hold(*given_, [&](int j) { return is_held(j); });
  projection_.prepare(constraints_, free_);
  projection_.correct(*given_, constraints_, free_, best_.data());
  find_determined();

  V least = kInfinity, first = 0.0;
  for (int j = 1; j < columns_; ++j) {
    const V within = min(V(given_->high[j]), max(V(given_->low[j]), best_[j]));
    const V part = (within - slopes_[j]) / (best_[j] - slopes_[j]);
    const MaskOf<V> is_sooner =
        moving && within != best_[j] && share_[j] < kDetermined && part < least;
    least = select(is_sooner, part, least);
    first = select(is_sooner, V(double(j)), first);
  }
  const MaskOf<V> is_blocked = first > 0.0;
  for (int j = columns_ - 1; j > 0; --j) {
    const MaskOf<V> is_met = first == double(j);
    const V reached =
        select(is_blocked && !is_met, fma(least, best_[j] - slopes_[j], slopes_[j]), best_[j]);
    const V within = min(V(given_->high[j]), max(V(given_->low[j]), reached));
    slopes_[j] = select(moving && !is_held(j), within, slopes_[j]);
    held_[j] = select(is_met, select(reached > within, V(1.0), V(-1.0)), held_[j]);
    drop(j, is_met);
  }
  return is_blocked;
}

// Such a slope passes a bound only by rounding, and holding it would repeat a constraint.
template <class V>
void BoundedFit<V>::find_determined() {
  if (given_->constraints() == 0) return;
  for (int j = 1; j < columns_; ++j)
    pattern_.metric[j] = unless(is_held(j), constraints_.rows.metric[j]);
  pattern_.assign(given_->constraints(), [&](int c, V* row) {
    for (int j = 1; j < columns_; ++j) row[j] = given_->row(c)[j];
  });
  for (int j = 1; j < columns_; ++j) {
    V share = 0.0;
    for (int c = 0; c < pattern_.count(); ++c)
      share = fma(pattern_.weight(c) * pattern_.row(c)[j], pattern_.row(c)[j], share);
    share_[j] = share * pattern_.metric[j];
  }
  if (!constraints_.is_graded()) return;
  // The weakest slope has nearly all of a graded constraint, however free the others are.
  for (int j = 1; j < columns_; ++j) share_[j] = unless(constraints_.graded_lanes(), share_[j]);
  for (int c = 0; c < given_->constraints(); ++c) {
    V free_terms = 0.0;
    for (int j = 1; j < columns_; ++j)
      free_terms += only(!is_held(j) && constraints_.equation(c)[j] != 0.0, V(1.0));
    for (int j = 1; j < columns_; ++j)
      share_[j] += only(constraints_.is_pivot(c, j) && free_terms == 1.0, V(1.0));
  }
}

// Finds which way each held slope would go. Returns the squares that any slopes could still save.
template <class V>
V BoundedFit<V>::find_pulls(const V* z) {
  for (int i = 1; i < columns_; ++i) residuals_[i] = z[i] - design.times(i, slopes_.data());
  pull_along(residuals_);
  // Their rounding lies mostly along the free columns, and would hide the pull of one near those.
  free_.back_substitute(pulls_.data());
  V left = 0.0;
  for (int i = 1; i < columns_; ++i) {
    residuals_[i] = residuals_[i] - design.times(i, pulls_.data());
    left = fma(residuals_[i] * design.d[i].reciprocal, residuals_[i], left);
  }
  pull_along(residuals_);
  return left;
}

// The gradient, less what the constraints take of it. For the free slopes it is left as a z.
template <class V>
void BoundedFit<V>::pull_along(const Vector& residuals) {
  pulls_ = residuals;
  for (int i = 1; i < columns_; ++i) {
    const V ratio = residuals[i] * design.d[i].reciprocal;
    for (int j = i + 1; j < columns_; ++j)
      pulls_[j] = fma(ratio, design.g[design.at.pair(i, j)], pulls_[j]);
  }
  free_.forward_substitute(pulls_.data());
  projection_.normals.remove(pulls_.data());
}

// A determined slope that misses its bound by the rounding of the others is at that bound.
template <class V>
void BoundedFit<V>::snap() {
  if (given_->constraints() == 0) return;
  V size = 0.0;
  for (int j = 1; j < columns_; ++j) size = fma(abs(slopes_[j]), reach_[j], size);
  for (int j = 1; j < columns_; ++j) {
    V terms = size, reach = reach_[j];
    for (int c = 0; constraints_.is_graded() && c < given_->constraints(); ++c) {
      const MaskOf<V> is_pivot = constraints_.is_pivot(c, j);
      if (!any(is_pivot)) continue;
      V size = 0.0;
      for (int k = 1; k < columns_; ++k) size += abs(constraints_.equation(c)[k] * slopes_[k]);
      terms = select(is_pivot, size, terms), reach = select(is_pivot, V(1.0), reach);
    }
    for (const double bound : {given_->low[j], given_->high[j]}) {
      const MaskOf<V> is_near = abs(slopes_[j] - bound) * reach < 8 * kEpsilon * terms;
      slopes_[j] = select(is_near && share_[j] > kDetermined, V(bound), slopes_[j]);
    }
  }
}

template class BoundedFit<double>;
template class BoundedFit<Lanes>;

}  // namespace lw
