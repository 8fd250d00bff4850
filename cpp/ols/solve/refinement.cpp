#include "ols/solve/refinement.hpp"

namespace lw::ols {
namespace {

using Exact = DoubleDouble<double>;

// Finds the steps of one fit, under any ridge and constraints.
class StepFinder {
 public:
  StepFinder(const RowPasses& rows, const Factorisation& qr)
      : stepper{qr.inverse, rows.centred(qr.rank.kept), rows.intercept(), !rows.absorbed},
        kept_(qr.rank.kept),
        stacked_(qr.stacked ? &*qr.stacked : nullptr),
        size_(qr.inverse.size),
        memory_(4 * size_ + 1),
        multipliers_(stacked_ ? stacked_->normals.count() : 0) {}

  // Returns the square of how far the step moves the weighted fitted values.
  double from_gradient(const double* gradient, const Exact* coefficients, double* step) {
    const double* const t = stacked_ ? stacked_->whole_t.data() : stepper.inverse.t.data();
    stepper.turn(t, gradient, turned());
    const double onto_constraints = multipliers_.empty() ? 0 : meet_constraints(coefficients);
    return onto_constraints + stepper.turn_back(t, turned(), step);
  }

  Stepper<double>::Progress from_misfit(const Misfit<double>& misfit, const Exact* coefficients,
                                        double* step) {
    double* const of_rows = memory_.data();
    double* const gradient = of_rows + size_;
    for (Index k = 0; k < size_; ++k) {
      Exact entry = stepper.gradient(misfit, k);
      of_rows[k] = entry.value();
      if (stacked_ && kept_[k] > 0) entry += pull_of_restrictions(kept_[k], coefficients[k]);
      gradient[k] = entry.value();
    }
    const double squares = from_gradient(gradient, coefficients, step);
    // Restrictions may pull the step against the rows.
    double change = stacked_ ? squares : -squares;
    for (Index k = 0; stacked_ && k < size_; ++k) change -= 2 * step[k] * of_rows[k];
    const double sse = misfit.sse.value();
    return {.size = std::sqrt(squares), .sse = sse, .sse_after = sse + change};
  }

  // Slopes that the fitted values hardly show may still be off the constraints.
  void settle_constraints(std::vector<Exact>& coefficients) {
    const Restrictions& given = stacked_->given;
    const auto& constraints = stacked_->stacking.constraints;
    if (constraints.is_graded()) {
      std::vector<double> slopes(given.columns);
      for (Index k = 0; k < size_; ++k) slopes[kept_[k]] = coefficients[k].high;
      constraints.substitute(slopes.data(), true);
      for (Index k = 0; k < size_; ++k) {
        if (constraints.is_pivot(kept_[k])) coefficients[k] = {slopes[kept_[k]]};
      }
    }
    const std::vector<double> no_gradient(size_);
    std::vector<double> step(size_);
    for (int pass = 1;; ++pass) {
      for (Index k = 0; k < size_; ++k) {
        if (given.is_pinned(kept_[k])) coefficients[k] = {given.pinned[kept_[k]]};
      }
      if (constraints.is_graded() || pass == Restrictions::kMostPasses) return;
      if (!find_misses(coefficients.data())) return;
      from_gradient(no_gradient.data(), coefficients.data(), step.data());
      stepper.take(step.data(), coefficients.data());
    }
  }

  // Room for Stepper::step_quickly.
  double* norms() { return turned() + size_; }

  const Stepper<double> stepper;

 private:
  // The normals count from one place before it.
  double* turned() { return memory_.data() + 2 * size_ + 1; }

  Exact pull_of_restrictions(int column, const Exact& slope) const {
    const auto& constraints = stacked_->stacking.constraints.rows;
    Exact pull = -stacked_->given.ridge[column] * slope;
    for (int c = 0; c < constraints.count(); ++c)
      pull += constraints.row(c)[column] * multipliers_[c];
    return pull;
  }

  // Leaves in misses_ what each constraint lacks, and returns whether that is over rounding.
  bool find_misses(const Exact* coefficients) {
    const auto& constraints = stacked_->stacking.constraints;
    bool is_off = false;
    misses_.resize(constraints.count());
    for (int c = 0; c < constraints.count(); ++c) {
      const double* const row = constraints.equation(c);
      Exact miss{row[constraints.kSide]};
      double terms = 0;
      for (Index k = stepper.intercept; k < size_; ++k) {
        miss += -row[kept_[k]] * coefficients[k];
        terms += abs(row[kept_[k]] * coefficients[k].high);
      }
      misses_[c] = miss.value();
      is_off = is_off || abs(misses_[c]) > terms * kUnseenShare;
    }
    return is_off;
  }

  // Changes the step so that it ends on the constraints. Returns the squared size of that change.
  double meet_constraints(const Exact* coefficients) {
    const auto& constraints = stacked_->stacking.constraints.rows;
    const auto& normals = stacked_->normals;
    double* const as_normals = turned() - 1;
    find_misses(coefficients);
    std::vector<double>& changes = misses_;
    constraints.mix(changes.data());
    normals.mix(changes.data());
    double squares = 0;
    for (int c = 0; c < constraints.count(); ++c) {
      const double miss = changes[c] - normals.dot(c, as_normals);
      changes[c] = miss * normals.weight(c);
      squares += miss * changes[c];
      for (Index k = 1; k <= size_; ++k) as_normals[k] += changes[c] * normals.row(c)[k];
    }
    normals.unmix(changes.data());
    for (int c = 0; c < constraints.count(); ++c) {
      multipliers_[c] += {changes[c]};
      multipliers_[c] = normalised(multipliers_[c]);
    }
    return squares;
  }

  std::span<const int> kept_;
  const Stacked* stacked_;
  Index size_;
  std::vector<double> memory_, misses_;
  std::vector<Exact> multipliers_;
};

// Only the kept columns have known norms. Powers, and the light rows among wide weights, need all
// of double-double's digits.
bool may_step_quickly(const RowPasses& rows, const Factorisation& qr, const Solution& fit) {
  if (!kFusesProducts || !rows.are_at_hand()) return false;
  const bool has_norms = fit.columns.size() == qr.rank.kept.size();
  const bool needs_all_digits = rows.has_powers() || rows.counts.has_wide_weights;
  return has_norms && !needs_all_digits;
}

void converge(const RowPasses& rows, const Factorisation& qr, StepFinder& finder, Solution& fit) {
  const auto find_step = [&](const Exact* coefficients, const TermSizes<double>* sizes,
                             double* step) {
    return finder.from_misfit(rows.measure(fit.columns, coefficients, sizes), coefficients, step);
  };
  if (may_step_quickly(rows, qr, fit)) {
    const Stepper<double>::Design design{.rows = rows.counts.weighted_rows,
                                         .lightest_root = rows.lightest_root(),
                                         .condition = qr.rank.kept_condition};
    if (finder.stepper.step_quickly(fit, fit.level, design, true, finder.norms(), find_step))
      return;
  }
  // The coefficients of powers are yet to be mixed, which takes all of their low parts.
  const double share = rows.has_powers() ? kEpsilon * kEpsilon : kUnseenShare;
  const double y_norm = fit.level.y_norm;
  finder.stepper.refine(fit, y_norm, share, true, find_step);
  // Rotations know only the kept columns.
  if (fit.columns.size() > qr.rank.kept.size()) return;
  const bool has_wide_weights = rows.counts.has_wide_weights;
  if (!finder.stepper.is_doubtful(fit, y_norm, qr.rank.kept_condition, has_wide_weights)) return;
  const std::optional<double> rotated_sse = rows.solve_by_rotations(qr, fit.coefficients.data());
  if (!rotated_sse) return;
  measure_as_is(rows, fit);
  if (!qr.stacked) fit.sse = *rotated_sse;
}

// Takes other slopes, by column, and finds their best intercept and their residuals.
void adopt_slopes(const RowPasses& rows, const Factorisation& qr, const std::vector<double>& slopes,
                  Solution& fit) {
  for (std::size_t k = 0; k < fit.columns.size(); ++k)
    fit.coefficients[k] = {slopes[fit.columns[k]]};
  // The first pass finds the intercept, and the second its rounding.
  for (int pass = 0; rows.intercept() && pass < 2; ++pass) {
    const double pull =
        rows.measure(fit.columns, fit.coefficients.data(), nullptr).pulls[0].value();
    fit.coefficients[0] += {pull / (qr.inverse.norms[0] * qr.inverse.norms[0])};
    fit.coefficients[0] = normalised(fit.coefficients[0]);
  }
  measure_as_is(rows, fit);
}

}  // namespace

Solution refine(const RowPasses& rows, const Factorisation& qr) {
  const Start<double> start = rows.start(qr.rank.kept);
  Solution fit;
  fit.columns = qr.rank.kept;
  fit.level = Level<double>::of(start, rows.transform.y_origin, qr.constant.is_spanned);
  fit.is_projection = !qr.stacked;
  fit.coefficients.resize(fit.columns.size());
  fit.step.resize(fit.columns.size());
  if (rows.intercept()) fit.coefficients[0].high = rows.transform.y_origin;

  StepFinder finder(rows, qr);
  finder.from_gradient(start.gradient.data(), fit.coefficients.data(), fit.step.data());
  finder.stepper.take(fit.step.data(), fit.coefficients.data());
  converge(rows, qr, finder, fit);
  if (!qr.stacked) return fit;

  const Stacked& stacked = *qr.stacked;
  const std::vector<Exact> solved = fit.coefficients;
  finder.settle_constraints(fit.coefficients);
  // Refinement knows nothing of the bounds that do not hold, and where the free columns are nearly
  // dependent it may go far beyond them. The slopes that the active set found then stand.
  if (stacked.given.has_bounds() &&
      strays_from_bounds(rows, qr, stacked.given.low, stacked.given.high, fit, solved))
    adopt_slopes(rows, qr, stacked.bounded_slopes, fit);
  return fit;
}

Solution refine_from(const RowPasses& rows, const Factorisation& qr, Solution guess) {
  StepFinder finder(rows, qr);
  converge(rows, qr, finder, guess);
  return guess;
}

bool strays_from_bounds(const RowPasses& rows, const Factorisation& qr, std::span<const double> low,
                        std::span<const double> high, const Solution& fit,
                        const std::vector<Exact>& solved) {
  constexpr double kRounding = 16 * kEpsilon;  // of the fitted values, beside y
  double moved = 0;
  for (Index k = rows.intercept() ? 1 : 0; k < qr.inverse.size; ++k) {
    const int j = fit.columns[k];
    const double clipped = std::clamp(fit.coefficients[k].high, low[j], high[j]);
    moved +=
        abs(clipped - solved[k].high) * qr.inverse.norm_about_zero(k, rows.centred(fit.columns));
  }
  return !(moved <= kRounding * fit.level.y_norm);
}

void measure_as_is(const RowPasses& rows, Solution& fit) {
  fit.measured = fit.coefficients;
  fit.step.clear();
  fit.row_bound = kNaN;
  fit.sse = rows.measure(fit.columns, fit.measured.data(), nullptr).sse.value();
}

}  // namespace lw::ols
