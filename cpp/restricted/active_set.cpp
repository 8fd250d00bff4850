#include "restricted/active_set.hpp"

#include "base/paths.hpp"
#include "base/tolerances.hpp"
#include "linalg/products.hpp"

namespace lw {
namespace {

constexpr Index kNoColumn = -1;
constexpr Index kPacksPerCheck = 1 << 10;  // for Ctrl-C
// A unit column is freed only if the other free ones leave this much of it. Among overlapping
// decays, the way to the best fit leads through columns that are nearly as close.
constexpr double kLeastRemainder = 1e-12;
constexpr double kRoundingOfColumn = 16 * kEpsilon;

void add_multiple(double multiple, const Lanes* from, Lanes* to, Index packs) {
  for (Index i = 0; i < packs; ++i) to[i] = fma(multiple, from[i], to[i]);
}

double length_of(const Lanes* vector, Index packs) {
  return std::sqrt(dot<double>(vector, vector, packs));
}

}  // namespace

void ActiveSet::resize(Index rows, Index columns) {
  rows_ = rows;
  count_ = columns;
  packs_ = packs_for(rows);
  most_free_ = std::min(rows, columns);
  std::fill_n(columns_.reserve(columns * packs_), columns * packs_, Lanes(0.0));
  q_.reserve((most_free_ + 1) * packs_);
  z_ = vectors_.reserve(2 * packs_ + 2 * packs_for(columns));
  residuals_ = z_ + packs_;
  pulls_ = residuals_ + packs_;
  inward_ = pulls_ + packs_for(columns);
  may_rise_.assign(packs_for(columns) * kLanes, 0.0);
  may_fall_ = may_rise_;
  r_.resize(most_free_ * (most_free_ + 1));
  step_.resize(most_free_);
  for (std::vector<double>* vector : {&norms_, &low_, &high_, &slopes_, &held_at_})
    vector->resize(columns);
}

void ActiveSet::normalise() {
  const Index width = packs_for(count_);
  Lanes* const transposed = transposed_.reserve(rows_ * width);
  std::fill_n(transposed, rows_ * width, Lanes(0.0));
  for (Index j = 0; j < count_; ++j) {
    const double norm = length_of(column(j), packs_);
    norms_[j] = norm > 0 ? norm : 1;
    for (Index i = 0; i < packs_; ++i) column(j)[i] = column(j)[i] / norms_[j];
    for (Index i = 0; i < rows_; ++i) doubles(transposed + i * width)[j] = doubles(column(j))[i];
  }
}

void ActiveSet::find_residuals() {
  std::copy_n(z_, packs_, residuals_);
  double terms = z_norm_;
  for (Index j = 0; j < count_; ++j) {
    if (slopes_[j] == 0) continue;
    add_multiple(-slopes_[j], column(j), residuals_, packs_);
    terms += abs(slopes_[j]);
  }
  noise_ = 4 * kEpsilon * terms;
}

void ActiveSet::find_pulls() {
  const Index width = packs_for(count_);
  const double* const residuals = doubles(residuals_);
  in_groups(width, [&]<int Count>(Index first) {
    Lanes totals[Count];
    repeat<Count>([&](int c) { totals[c] = 0.0; });
    for (Index i = 0; i < rows_; ++i) {
      const Lanes* const row = transposed_.data() + i * width + first;
      repeat<Count>([&](int c) { totals[c] = fma(residuals[i], row[c], totals[c]); });
    }
    repeat<Count>([&](int c) { pulls_[first + c] = totals[c]; });
  });
  for (Index i = 0; i < width; ++i) {
    inward_[i] = max(pulls_[i] * Lanes::load(&may_rise_[i * kLanes]),
                     -pulls_[i] * Lanes::load(&may_fall_[i * kLanes]));
  }
}

void ActiveSet::note_room(Index j) {
  may_rise_[j] = !is_free_[j] && slopes_[j] < high_[j] ? 1 : 0;
  may_fall_[j] = !is_free_[j] && slopes_[j] > low_[j] ? 1 : 0;
}

Index ActiveSet::strongest_pull(double least) const {
  Lanes most = least;
  for (Index i = 0; i < packs_for(count_); ++i) most = max(inward_[i], most);
  const double strongest = largest(most);
  if (!(strongest > least)) return kNoColumn;
  return std::find(doubles(inward_), doubles(inward_) + count_, strongest) - doubles(inward_);
}

// Gram-Schmidt, whose second pass takes out the rounding of the first. Writes the multiple of each
// vector of Q, and returns the norm that is left.
double ActiveSet::remove_free_span(Lanes* vector, double* multiples, int passes) const {
  if (free_count() * packs_ > kPacksPerCheck) check_interrupt();
  for (int pass = 0; pass < passes; ++pass) {
    in_groups(free_count(), [&]<int Count>(Index k) {
      double along[Count];
      repeat<Count>([&](int c) { along[c] = dot<double>(q(k + c), vector, packs_); });
      for (Index i = 0; i < packs_; ++i) {
        Lanes rest = vector[i];
        repeat<Count>([&](int c) { rest = fnma(along[c], q(k + c)[i], rest); });
        vector[i] = rest;
      }
      repeat<Count>([&](int c) { multiples[k + c] = only(pass > 0, multiples[k + c]) + along[c]; });
    });
  }
  return length_of(vector, packs_);
}

void ActiveSet::solve_free(double* values) const {
  for (Index k = free_count() - 1; k >= 0; --k) {
    const double* const entries = &r_[k * most_free_];
    const double value = values[k] * (1 / entries[k]);  // which need not wait for the value
    values[k] = value;
    for (Index i = 0; i < k; ++i) values[i] = fnma(entries[i], value, values[i]);
  }
}

ActiveSet::Trial ActiveSet::try_freeing(Index j) {
  const Index place = free_count();
  if (place == most_free_) return Trial::kNoGain;
  std::copy_n(column(j), packs_, q(place));
  const double left = remove_free_span(q(place), &entry(0, place));
  if (!(left > kRoundingOfColumn)) return Trial::kNoGain;
  for (Index i = 0; i < packs_; ++i) q(place)[i] *= 1 / left;
  // How far it could move the fitted values, unless no bound holds it and it is free in any case.
  const double gain = dot<double>(q(place), residuals_, packs_);
  const bool may_rise = slopes_[j] < high_[j];
  const bool may_fall = slopes_[j] > low_[j];
  const bool gains = (may_rise && gain > noise_) || (may_fall && gain < -noise_);
  if (!gains && !(may_rise && may_fall)) return Trial::kNoGain;
  if (left < kLeastRemainder) return Trial::kTooNear;
  entry(place, place) = left;
  note_freed(j);
  return Trial::kFreed;
}

void ActiveSet::note_freed(Index j) {
  free_.push_back(j);
  is_free_[j] = true;
  note_room(j);
}

// The later columns move up, and rotations clear what that leaves below the diagonal.
void ActiveSet::hold(Index place, bool at_low) {
  if (free_count() * packs_ > kPacksPerCheck) check_interrupt();
  const Index j = free_[place];
  slopes_[j] = at_low ? low_[j] : high_[j];
  held_at_[j] = at_low ? given_low_[j] : given_high_[j];
  is_free_[j] = false;
  note_room(j);
  free_.erase(free_.begin() + place);
  for (Index k = place; k < free_count(); ++k) std::copy_n(&entry(0, k + 1), k + 2, &entry(0, k));
  for (Index k = place; k < free_count(); ++k) {
    const double top = entry(k, k), below = entry(k + 1, k);
    const double per_norm = 1 / std::sqrt(top * top + below * below);
    const double cosine = top * per_norm, sine = below * per_norm;
    const auto rotate = [=](auto& one, auto& other) {
      const auto turned = fma(sine, other, cosine * one);
      other = fnma(sine, one, cosine * other);
      one = turned;
    };
    for (Index later = k; later < free_count(); ++later)
      rotate(entry(k, later), entry(k + 1, later));
    for (Index i = 0; i < packs_; ++i) rotate(q(k)[i], q(k + 1)[i]);
  }
}

// To the best fit of the free slopes, holding each one whose bound is in the way.
void ActiveSet::walk() {
  for (;;) {
    for (Index k = 0; k < free_count(); ++k) step_[k] = dot<double>(q(k), residuals_, packs_);
    solve_free(step_.data());
    Index blocked = kNoColumn;
    double share = kInfinity;  // of the step, after which that one is at its bound
    for (Index k = 0; k < free_count(); ++k) {
      const Index j = free_[k];
      const double room = step_[k] < 0 ? slopes_[j] - low_[j] : high_[j] - slopes_[j];
      // One that would end within rounding of a bound belongs there.
      if (!(abs(step_[k]) > room - noise_)) continue;
      // Of those that cannot move at all, the one that pushes hardest is likeliest to stay held.
      const bool wins_tie = room == 0 && share == 0 && abs(step_[k]) > abs(step_[blocked]);
      if (room < share * abs(step_[k]) || wins_tie) {
        share = room / abs(step_[k]);
        blocked = k;
      }
    }
    for (Index k = 0; k < free_count(); ++k) {
      const Index j = free_[k];
      slopes_[j] = std::clamp(fma(min(share, 1.0), step_[k], slopes_[j]), low_[j], high_[j]);
    }
    if (blocked != kNoColumn) hold(blocked, step_[blocked] < 0);
    find_residuals();
    if (blocked == kNoColumn) return;
  }
}

void ActiveSet::take_z(const double* z) {
  z_[packs_ - 1] = 0.0;
  std::copy_n(z, rows_, doubles(z_));
  z_norm_ = length_of(z_, packs_);
}

void ActiveSet::start_held(const double* z, double z_error, const double* low, const double* high) {
  take_z(z);
  z_error_ = z_error;
  given_low_ = low;
  given_high_ = high;
  for (Index j = 0; j < count_; ++j) {
    low_[j] = low[j] * norms_[j];
    high_[j] = high[j] * norms_[j];
    held_at_[j] = std::clamp(0.0, low[j], high[j]);
    slopes_[j] = held_at_[j] * norms_[j];
  }
  free_.clear();
  is_free_.assign(count_, false);
  for (Index j = 0; j < count_; ++j) note_room(j);
  find_residuals();
}

bool ActiveSet::solve(const double* z, double z_error, const double* low, const double* high) {
  start_held(z, z_error, low, high);
  for (Index j = 0; j < count_; ++j) {
    if (is_inside(j)) try_freeing(j);
  }
  return settle();
}

// A triangle is its own R, so freeing all of its columns takes no arithmetic.
void ActiveSet::free_triangle() {
  assert(rows_ == count_ && free_.empty());
  for (Index j = 0; j < count_; ++j) {
    std::fill_n(q(j), packs_, Lanes(0.0));
    doubles(q(j))[j] = 1;
    std::copy_n(doubles(column(j)), j + 1, &entry(0, j));
    note_freed(j);
  }
}

bool ActiveSet::solve_triangle(const double* z, double z_error, const double* low,
                               const double* high) {
  // Holding a column costs more than freeing one, and among more columns than this many are held.
  constexpr Index kMostFreeAtFirst = 10;
  if (count_ > kMostFreeAtFirst) return solve(z, z_error, low, high);
  note_path<"all columns free at first">();
  start_held(z, z_error, low, high);
  free_triangle();
  walk();
  // Rounding alone may have left these off their bounds, so they must earn their freedom again.
  constexpr double kWorstCondition = 1e7;  // of a triangle that is given here
  const Index free_before = free_count();
  hold_near_bounds(kWorstCondition);
  if (free_count() < free_before) find_residuals();
  return settle();
}

bool ActiveSet::solve_again(const double* z) {
  take_z(z);
  find_residuals();
  return settle();
}

bool ActiveSet::settle() {
  if (free_count() > 0) walk();
  constexpr Index kRoundsPerColumn = 10, kRoundsPerCheck = 16;
  for (Index round = 1; round < kRoundsPerColumn * (count_ + 1); ++round) {
    if (round % kRoundsPerCheck == 0) check_interrupt();
    // The rounding of the residuals lies mostly along the free columns, and would hide the pull of
    // one that is near those.
    const double residual_norm = remove_free_span(residuals_, step_.data(), 1);
    find_pulls();
    const double least_pull = residual_norm > noise_ ? 4 * kEpsilon * residual_norm : kInfinity;
    bool may_gain = false;
    Index j = strongest_pull(least_pull);
    for (; j != kNoColumn; j = strongest_pull(least_pull)) {
      const Trial trial = try_freeing(j);
      if (trial == Trial::kFreed) break;
      doubles(inward_)[j] = 0;
      may_gain = may_gain || trial == Trial::kTooNear;
    }
    if (j != kNoColumn) {
      walk();
      continue;
    }
    for (j = 0; j < count_; ++j) {
      if (!is_free_[j] && is_inside(j)) return false;  // no bound holds it
    }
    return !may_gain && is_finite(noise_);
  }
  return false;
}

void ActiveSet::hold_near_bounds(double roundings) {
  for (Index place = free_count() - 1; place >= 0; --place) {
    const Index j = free_[place];
    const double above = slopes_[j] - low_[j], below = high_[j] - slopes_[j];
    if (min(above, below) < roundings * noise_) hold(place, above < below);
  }
}

bool ActiveSet::terms_cancel() const {
  constexpr double kMostTerms = 100;  // those of a spectrum add up to about 1
  double terms = 0;
  for (const Index j : free_) terms += abs(slopes_[j]);
  return !(terms <= kMostTerms * z_norm_);
}

bool ActiveSet::are_pulls_clear() const {
  for (Index j = 0; j < count_; ++j) {
    if (!is_free_[j] && abs(doubles(pulls_)[j]) < z_error_) return false;
  }
  return true;
}

// A held slope that goes inward by d, with any help from the free ones, moves the fitted values by
// at least d times its pull over the residuals' norm. So only those that hardly pull are *loose*.
// Looking for a step of theirs that changes nothing is itself a fit within bounds.
ActiveSet::Uniqueness ActiveSet::find_uniqueness(double tolerance) {
  const double residual_norm = length_of(residuals_, packs_);
  const auto holds_firmly = [&](Index j, double length) {
    return abs(doubles(pulls_)[j]) - 2 * (noise_ + z_error_) > tolerance * length * residual_norm;
  };
  // The free ones never help by more than this.
  const TriangleView transposed{r_.data(), free_count(), most_free_, true};
  const double longest = 1 + std::sqrt(double(free_count()) * squares_of_inverse(transposed));

  // For each loose slope: what the free columns leave of its own, for a step of length 1 inward.
  std::vector<double> moves;
  Lanes* const rest = q(most_free_);
  for (Index j = 0; j < count_; ++j) {
    if (is_free_[j] || holds_firmly(j, longest)) continue;
    std::copy_n(column(j), packs_, rest);
    remove_free_span(rest, step_.data());
    solve_free(step_.data());
    double length = 1;
    for (Index k = 0; k < free_count(); ++k) length += abs(step_[k]);
    if (holds_firmly(j, length)) continue;
    const double inward = slopes_[j] == low_[j] ? 1 : -1;
    for (Index i = 0; i < rows_; ++i) moves.push_back(doubles(rest)[i] * inward / length);
  }
  if (moves.empty()) return Uniqueness::kUnique;

  const Index loose = std::ssize(moves) / rows_;
  ActiveSet steps;
  steps.set_matrix(rows_ + 1, loose, [&](Index k, double* to) {
    std::copy_n(&moves[k * rows_], rows_, to);
    to[rows_] = 1;
  });
  std::vector<double> unit_length(rows_ + 1);
  unit_length.back() = 1;
  const std::vector<double> zeros(loose), infinities(loose, kInfinity);
  const bool has_settled = steps.solve(unit_length.data(), 0, zeros.data(), infinities.data());
  const double least_move = length_of(steps.residuals_, steps.packs_);
  constexpr double kMargin = 100;
  if (least_move < tolerance / kMargin) return Uniqueness::kNotUnique;
  // Pulls below the rounding of 1 are not seen, so nor are moves below its root.
  const bool is_clear = has_settled && least_move > kMargin * max(tolerance, std::sqrt(kEpsilon));
  return is_clear ? Uniqueness::kUnique : Uniqueness::kUnclear;
}

}  // namespace lw
