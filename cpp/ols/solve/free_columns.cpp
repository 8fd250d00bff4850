#include "ols/solve/free_columns.hpp"

#include <numeric>

#include "ols/factor/wide_rank.hpp"

namespace lw::ols {

bool FreeColumns::suits(const ScaledRows& rows) {
  const Restrictions* const given = rows.restrictions;
  return rows.options.is_single_fit && given && given->has_bounds() && given->constraints() == 0;
}

void FreeColumns::take_rows(const ScaledRows& rows) {
  const Block<Lanes>& whole = rows.whole();
  set_.set_matrix(whole.packs * kLanes, std::ssize(columns_), [&](Index place, double* to) {
    const int j = columns_[place];
    for (Index i = 0; i < whole.packs; ++i)
      ((whole.column(j)[i] - rows.transform.origin[j]) * whole.roots[i]).store(to + i * kLanes);
  });
}

bool FreeColumns::prepare(const ScaledRows& rows, bool finds_rank, FactorMemory& memory) {
  columns_.resize(rows.intercept() ? rows.columns : rows.columns - 1);
  std::iota(columns_.begin(), columns_.end(), rows.intercept() ? 0 : 1);
  const Index size = std::ssize(columns_);
  whole_.reset();
  y_exponent_.reset();
  qr = {};
  const bool has_ridge = rows.restrictions->spared_rows() > 0;
  const bool may_take_rows = rows.is_held() && !has_ridge && !rows.absorbed;
  if (may_take_rows && rows.counts.weighted_rows < double(size)) {
    has_full_rank_ = false;
    qr.rank.condition_number = kInfinity;
    if (finds_rank) {
      const WideRank found = find_wide_rank(rows);
      qr.rank.value = found.rank;
      qr.constant.is_spanned = found.spans_constant;
    }
    take_rows(rows);
    return true;
  }

  rows.factor(false, memory.triangle);
  Factorisation of_all = has_ridge ? factorise_restricted(rows, memory) : factorise(rows, memory);
  has_full_rank_ = of_all.rank.is_full();
  qr.rank.value = of_all.rank.value;
  qr.rank.condition_number = of_all.rank.condition_number;
  qr.constant.is_spanned = of_all.constant.is_spanned;
  // The triangle's z comes through the inverse, and has its rounding.
  constexpr double kMostRounding = 1e-10;
  if (!has_full_rank_ || !(of_all.inverse.rounding < kMostRounding)) {
    if (may_take_rows) take_rows(rows);
    return may_take_rows;
  }
  const double* const r = of_all.stacked ? of_all.stacked->r.data() : memory.triangle.data();
  set_.set_matrix(size, size, [&](Index place, double* to) {
    for (Index i = 0; i <= place; ++i) to[i] = r[i * rows.columns + place];
  });
  whole_ = std::move(of_all.inverse);
  qr.stacked = std::move(of_all.stacked);
  return true;
}

void FreeColumns::scale_bounds(const ScaledRows& rows) {
  if (y_exponent_ == rows.transform.y_exponent) return;
  y_exponent_ = rows.transform.y_exponent;
  Restrictions scaled = rows.scaled_restrictions();
  low_ = std::move(scaled.low);
  high_ = std::move(scaled.high);
  low_[0] = -kInfinity;
  high_[0] = kInfinity;
}

// y as the set's matrix sees it.
Start<double> FreeColumns::find_z(const ScaledRows& rows) {
  Start<double> start = rows.start(whole_ ? columns_ : std::span<const int>());
  if (whole_) {
    z_.resize(columns_.size());
    const Stepper<double> stepper{*whole_, rows.centred(columns_), rows.intercept()};
    stepper.turn(whole_->t.data(), start.gradient.data(), z_.data());
    return start;
  }
  const Block<Lanes>& all = rows.whole();
  const double level = rows.intercept() ? rows.transform.y_origin : 0;
  z_.resize(all.packs * kLanes);
  for (Index i = 0; i < all.packs; ++i) ((all.y[i] - level) * all.roots[i]).store(&z_[i * kLanes]);
  return start;
}

// Returns false where it takes the other way to say whether the fit is unique, or what is not.
bool FreeColumns::settle_uniqueness(const ScaledRows& rows) {
  qr.rank.dependence.dropped.clear();
  if (has_full_rank_) return true;
  const Precision& precision = rows.options.precision;
  // The set's columns are measured from the origin, but float32 rounded them about zero.
  if (precision.float32_count() > 0 && rows.intercept()) return false;
  const ActiveSet::Uniqueness found =
      set_.find_uniqueness(kUnchangedFit + precision.float32_tolerance());
  if (found == ActiveSet::Uniqueness::kUnique) return true;
  // No result under kDrop says which columns are dependent.
  qr.rank.dependence.dropped.push_back(columns_.back());
  return found == ActiveSet::Uniqueness::kNotUnique && rows.options.singular == Singular::kDrop;
}

Solution FreeColumns::guess(const ScaledRows& rows, const Start<double>& start) {
  Solution fit;
  fit.level = Level<double>::of(start, rows.transform.y_origin, qr.constant.is_spanned);
  fit.is_projection = false;
  fit.columns.reserve(columns_.size());
  fit.coefficients.reserve(columns_.size());
  const auto add = [&](Index place) {
    fit.columns.push_back(columns_[place]);
    fit.coefficients.push_back({set_.slope(place)});
  };
  for (const Index place : set_.free_columns()) add(place);
  for (Index place = 0; place < std::ssize(columns_); ++place) {
    if (!set_.is_free(place) && set_.slope(place) != 0) add(place);
  }
  if (!rows.intercept()) return fit;
  fit.coefficients[0] += {rows.transform.y_origin};
  const auto slope_at = [&](Index k) { return fit.coefficients[k].high; };
  shift_intercept(rows.centred(fit.columns), slope_at, fit.coefficients[0]);
  return fit;
}

std::optional<Solution> FreeColumns::solve(const ScaledRows& rows) {
  scale_bounds(rows);
  const Start<double> start = find_z(rows);
  const double z_error = whole_ ? whole_->rounding * std::sqrt(start.squares) : 0;
  if (!set_.solve(z_.data(), z_error, &low_[columns_[0]], &high_[columns_[0]])) return {};
  if (!set_.are_pulls_clear() || !settle_uniqueness(rows)) return {};

  std::vector<int>& kept = qr.rank.kept;
  kept.clear();
  for (const Index place : set_.free_columns()) kept.push_back(columns_[place]);
  Inverse<double>& inverse = qr.inverse;
  inverse.invert([&](Index i, Index k) { return set_.r(i, k); }, rows.centred(kept),
                 rows.intercept());
  if (qr.stacked) qr.stacked->whole_t = inverse.t;
  double* const raw_norms = z_.data();  // which has served
  for (Index k = 0; k < inverse.size; ++k)
    raw_norms[k] = inverse.norm_about_zero(k, rows.centred(kept));
  qr.rank.kept_condition = inverse.condition_bound(inverse.g, raw_norms);
  const double loosest = rows.options.precision.loosest(rank_tolerance(rows.counts.effective_rows));
  if (!has_full_rank_ && !is_clearly_full(qr.rank.kept_condition, loosest)) return {};

  Solution fit = refine_from(rows, qr, guess(rows, start));
  if (strays_from_bounds(rows, qr, low_, high_, fit, fit.coefficients)) return {};
  return fit;
}

}  // namespace lw::ols
