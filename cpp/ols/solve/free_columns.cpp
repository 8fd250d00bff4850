#include "ols/solve/free_columns.hpp"

#include <numeric>

#include "ols/factor/wide_rank.hpp"
#include "ols/solve/some_columns.hpp"

namespace lw::ols {

bool FreeColumns::suits(const ScaledRows& rows) {
  const Restrictions* const given = rows.restrictions;
  if (!rows.options.is_single_fit || !given || !given->has_bounds()) return false;
  if (given->constraints() == 0) return true;
  return rows.columns >= Restrictions::kManyColumns && rows.is_held() && !rows.absorbed;
}

void FreeColumns::take_rows(const ScaledRows& rows) {
  const Block<Lanes>& whole = rows.whole();
  const Index count = whole.packs * kLanes;
  if (scaled_->constraints() > 0) {
    std::vector<double> norms(rows.columns), column(count);
    for (int j = 1; j < rows.columns; ++j) {
      rows.write_weighted(whole, j, column.data());
      norms[j] = std::sqrt(inner_product(column, column) + scaled_->ridge[j]);
    }
    multipliers_.emplace(*scaled_, norms);
  }
  const Index more = multipliers_ ? multipliers_->count() : 0;
  set_.set_matrix(count + more, std::ssize(columns_), [&](Index place, double* to) {
    rows.write_weighted(whole, columns_[place], to);
    if (multipliers_) multipliers_->fill(*scaled_, columns_[place], to + count);
  });
  z_.resize(count + more);
}

// Finds what `qr` has of the whole design. Gives its factorisation, unless it is too wide to need
// one.
std::optional<Factorisation> FreeColumns::describe_design(const ScaledRows& rows, bool finds_rank,
                                                          FactorMemory& memory) {
  const double size = double(columns_.size());
  const bool has_ridge = std::ranges::count(scaled_->ridge, 0.0) < rows.columns;
  const bool is_wide = rows.is_held() && rows.counts.weighted_rows + scaled_->constraints() < size;
  if (is_wide && finds_rank) {
    const WideRank found = find_wide_rank(rows, scaled_.get());
    qr.rank.value = found.rank;
    qr.constant.is_spanned = found.spans_constant;
  }
  if (is_wide && !has_ridge) {
    has_full_rank_ = false;
    qr.rank.condition_number = kInfinity;
    return {};
  }

  rows.factor(false, memory.triangle);
  const bool is_stacked = scaled_->spared_rows() > 0;
  const auto factorise_all = is_wide ? factorise_stacked : factorise_restricted;
  Factorisation of_all = is_stacked ? factorise_all(rows, memory) : factorise(rows, memory);
  has_full_rank_ = of_all.rank.is_full();
  qr.rank.value = of_all.rank.value;
  qr.rank.condition_number = of_all.rank.condition_number;
  if (!is_wide) qr.constant.is_spanned = of_all.constant.is_spanned;
  return of_all;
}

bool FreeColumns::prepare(const ScaledRows& rows, bool finds_rank, FactorMemory& memory) {
  columns_.resize(rows.intercept() ? rows.columns : rows.columns - 1);
  std::iota(columns_.begin(), columns_.end(), rows.intercept() ? 0 : 1);
  whole_.reset();
  multipliers_.reset();
  scaled_.reset();
  qr = {};
  scale_restrictions(rows);
  std::optional<Factorisation> of_all = describe_design(rows, finds_rank, memory);

  // The triangle's z comes through the inverse, and has its rounding.
  constexpr double kMostRounding = 1e-10;
  const bool has_constraints = scaled_->constraints() > 0;
  if (has_constraints || !of_all || !has_full_rank_ ||
      !(of_all->inverse.rounding < kMostRounding)) {
    // Refinement takes a ridge only with the triangle.
    const bool may_take_rows = rows.is_held() && (has_constraints || scaled_->spared_rows() == 0);
    if (may_take_rows) take_rows(rows);
    return may_take_rows;
  }
  const double* const r = of_all->stacked ? of_all->stacked->r.data() : memory.triangle.data();
  const Index size = std::ssize(columns_);
  set_.set_matrix(size, size, [&](Index place, double* to) {
    for (Index i = 0; i <= place; ++i) to[i] = r[i * rows.columns + place];
  });
  z_.resize(size);
  whole_ = std::move(of_all->inverse);
  qr.stacked = std::move(of_all->stacked);
  return true;
}

void FreeColumns::scale_restrictions(const ScaledRows& rows) {
  if (scaled_ && y_exponent_ == rows.transform.y_exponent) return;
  y_exponent_ = rows.transform.y_exponent;
  scaled_ = std::make_unique<Restrictions>(rows.scaled_restrictions());
  scaled_->low[0] = -kInfinity;
  scaled_->high[0] = kInfinity;
}

// y as the set's matrix sees it.
Start<double> FreeColumns::find_z(const ScaledRows& rows) {
  Start<double> start = rows.start(whole_ ? columns_ : std::span<const int>());
  if (whole_) {
    const Stepper<double> stepper{*whole_, rows.centred(columns_), rows.intercept()};
    stepper.turn(whole_->t.data(), start.gradient.data(), z_.data());
  } else {
    rows.write_weighted(rows.whole(), rows.columns, z_.data());
  }
  return start;
}

// Whether what an intercept or effects leave of some regressor has more rounding than a unique fit
// allows for.
bool FreeColumns::has_lost_digits_to_levels(const ScaledRows& rows) const {
  constexpr double kMostLevel = 1e3;  // beside the root mean square of what is left
  const double root_of_weights = set_.norm(0);
  for (int j = 1; j < rows.columns; ++j) {
    const double level = abs(rows.transform.origin[j]) + rows.absorbed_level(j);
    if (level * root_of_weights > kMostLevel * set_.norm(j)) return true;
  }
  return false;
}

// Returns false where it takes the other way to say whether the fit is unique, or what is not.
bool FreeColumns::settle_uniqueness(const ScaledRows& rows) {
  qr.rank.has_unnamed_dependence = false;
  if (has_full_rank_) return true;
  const Precision& precision = rows.options.precision;
  // The set's columns are measured from the origin, but float32 rounded them about zero.
  if (precision.float32_count() > 0 && rows.intercept()) return false;
  if (rows.intercept() && has_lost_digits_to_levels(rows)) return false;
  // The set sees less finely than FixedSlopes, and leaves to that any move near this one.
  constexpr double kDoubtfulMove = 1e-10;
  const ActiveSet::Uniqueness found =
      set_.find_uniqueness(kDoubtfulMove + precision.float32_tolerance());
  if (found == ActiveSet::Uniqueness::kUnique) return true;
  // No result under kDrop says which columns are dependent.
  qr.rank.has_unnamed_dependence = true;
  return found == ActiveSet::Uniqueness::kNotUnique && rows.options.singular == Singular::kDrop;
}

Solution FreeColumns::guess(const ScaledRows& rows, const Level<double>& level) {
  Solution fit;
  fit.level = level;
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

std::optional<Solution> FreeColumns::refine_free(const ScaledRows& rows,
                                                 const Level<double>& level) {
  std::vector<int>& kept = qr.rank.kept;
  kept.clear();
  for (const Index place : set_.free_columns()) kept.push_back(columns_[place]);
  Inverse<double>& inverse = qr.inverse;
  inverse.invert([&](Index i, Index k) { return set_.r(i, k); }, rows.centred(kept),
                 rows.intercept());
  if (qr.stacked) qr.stacked->whole_t = inverse.t;
  double* const raw_norms = z_.data();  // which has served, and is no shorter
  for (Index k = 0; k < inverse.size; ++k)
    raw_norms[k] = inverse.norm_about_zero(k, rows.centred(kept));
  qr.rank.kept_condition = inverse.condition_bound(inverse.g, raw_norms);
  const double loosest = rows.options.precision.loosest(rank_tolerance(rows.counts.effective_rows));
  if (!has_full_rank_ && !is_clearly_full(qr.rank.kept_condition, loosest)) return {};

  Solution fit = refine_from(rows, qr, guess(rows, level));
  if (strays_from_bounds(rows, qr, scaled_->low, scaled_->high, fit, fit.coefficients)) return {};
  return fit;
}

// The general way takes the constraints exactly, and is quick on the few slopes that are not 0.
std::optional<Solution> FreeColumns::refine_under_constraints(const ScaledRows& rows,
                                                              const Level<double>& level) {
  std::vector<int> regressors;
  for (Index place = rows.intercept() ? 1 : 0; place < std::ssize(columns_); ++place) {
    if (set_.is_free(place) || set_.slope(place) != 0) regressors.push_back(columns_[place]);
  }
  std::optional<FitOfSome> fit = fit_some_columns(rows, regressors);
  if (!fit || (!fit->is_unique && qr.rank.is_full())) return {};
  note_path<"constraints on the free columns">();
  qr.rank.kept = std::move(fit->kept);
  qr.rank.kept_condition = fit->kept_condition;
  qr.inverse = std::move(fit->inverse);
  fit->solution.level = level;
  return std::move(fit->solution);
}

std::optional<Solution> FreeColumns::solve(const ScaledRows& rows) {
  scale_restrictions(rows);
  const Start<double> start = find_z(rows);
  const double z_error = whole_ ? whole_->rounding * std::sqrt(start.squares) : 0;
  const int first = columns_[0];
  const double* const low = &scaled_->low[first];
  const double* const high = &scaled_->high[first];
  const bool has_settled = multipliers_ ? multipliers_->solve(set_, *scaled_, columns_, z_)
                           : whole_     ? set_.solve_triangle(z_.data(), z_error, low, high)
                                        : set_.solve(z_.data(), z_error, low, high);
  if (!has_settled || !set_.are_pulls_clear() || !settle_uniqueness(rows)) return {};
  const auto level = Level<double>::of(start, rows.transform.y_origin, qr.constant.is_spanned);
  return multipliers_ ? refine_under_constraints(rows, level) : refine_free(rows, level);
}

std::vector<double> FreeColumns::slopes_reached() const {
  if (set_.terms_cancel()) return {};
  std::vector<double> slopes(scaled_->columns);
  for (Index place = 0; place < std::ssize(columns_); ++place) {
    const int j = columns_[place];
    if (j > 0) slopes[j] = std::clamp(set_.slope(place), scaled_->low[j], scaled_->high[j]);
  }
  if (!scaled_->holds(slopes.data())) return {};
  return slopes;
}

}  // namespace lw::ols
