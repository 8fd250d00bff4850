#include "ols/solve/fit.hpp"

#include "model/peak.hpp"

namespace lw::ols {
namespace {

// Whether one huge row leaves the results under six digits. The cheap signs of that come first.
bool is_spoilt_by_spike(const RowPasses& rows, const Rank& rank, const Solution& solution) {
  // Fixed effects are taken out in float64 alone.
  constexpr double kLeastResolvedBesideEffects = 1e-9;
  const double least_resolved = rows.absorbed ? kLeastResolvedBesideEffects : kLeastResolved;
  // A spike in two regressors makes them nearly dependent. A window's errors are not refined, and
  // nor is what fixed effects leave.
  constexpr double kWorstCondition = 1e8;
  const bool is_near_dependence =
      rows.absorbed ? rank.kept_condition > kWorstCondition
                    : !rows.options.is_single_fit && rank.condition_number > kWorstCondition;
  if (is_near_dependence) return rows.spike_ratio() > kSpikeRatio;
  return std::sqrt(solution.sse) < least_resolved * solution.level.y_norm &&
         rows.spike_ratio() * least_resolved > 1;
}

// A coefficient may underflow only where it is all rounding noise.
bool is_representable(const Fit& fit, std::size_t kept) {
  const int j = fit.solution.columns[kept];
  const double value = fit.coefficients[j].high;
  const double part_of_y = abs(fit.solution.coefficients[kept].high) * fit.qr->inverse.norms[kept];
  const bool is_lost = abs(value) < std::numeric_limits<double>::min() &&
                       fit.rows.transform.exponents[j] > 0 &&
                       part_of_y > kEpsilon * fit.solution.level.y_norm;
  return is_finite(value) && !is_lost;
}

std::vector<double> rounded_coefficients(const Fit& fit) {
  std::vector<double> rounded(fit.rows.columns);
  for (int j = 0; j < fit.rows.columns; ++j) rounded[j] = fit.coefficient(j);
  return rounded;
}

bool keeps_restrictions(const Fit& fit) {
  if (!is_finite(fit.solution.sse)) return false;
  const Restrictions& given = *fit.rows.restrictions;
  return given.constraints() == 0 || given.holds(rounded_coefficients(fit).data());
}

// Gives the solution the fit's coefficients, which have changed, and their residuals.
void measure_again(Fit& fit) {
  Solution& solution = fit.solution;
  for (const int j : fit.qr->rank.dependence.dropped) solution.columns.push_back(j);
  solution.coefficients.clear();
  for (const int j : solution.columns) {
    const int exponent = -fit.rows.transform.exponent_of_slope(j);
    const auto [high, low] = fit.coefficients[j];
    solution.coefficients.push_back({std::ldexp(high, exponent), std::ldexp(low, exponent)});
  }
  solution.is_projection = false;
  measure_as_is(fit.rows, solution);
}

void minimise_norm(Fit& fit) {
  const RowPasses& rows = fit.rows;
  const Dependence& dependence = fit.qr->rank.dependence;
  const double x_origin = rows.options.x_origin, y_norm = fit.solution.level.y_norm;
  const double y_unit = rows.transform.y_unit();
  std::vector<std::vector<double>> null_vectors;
  null_vectors.reserve(dependence.dropped.size());
  for (std::size_t k = 0; k < dependence.dropped.size(); ++k)
    null_vectors.push_back(fit.null_vector(k));
  std::vector<double> shortest = rounded_coefficients(fit);
  shortest[0] -= x_origin * shortest[1];

  // The fit may move as far as rounding the coefficients moves it, or far less than its noise.
  constexpr double kOfRounding = 64, kOfResiduals = 1e-6, kOfRankRule = 8;
  const double rounding = kEpsilon * std::sqrt(fit.squared_terms());
  const double allowance = kOfRounding * rounding + kOfResiduals * std::sqrt(fit.solution.sse) +
                           kOfRankRule * rank_tolerance(rows.counts.effective_rows) * y_norm;
  MinimumNorm& shortening = fit.shortening.emplace();
  const double moved =
      shortening.choose(null_vectors, dependence.remainders, shortest, allowance * y_unit);
  shortening.project(shortest.data(), 1);
  shortest[0] += x_origin * shortest[1];
  for (int j = 0; j < rows.columns; ++j) {
    if (dependence.involves(j) || x_origin != 0) fit.coefficients[j] = {shortest[j]};
  }
  constexpr double kUnseenMove = 1e-13;  // beside y
  if (!(moved / y_unit + rounding <= kUnseenMove * y_norm)) measure_again(fit);
}

}  // namespace

double Fit::coefficient(int column) const {
  if (!exists()) return kNaN;
  const double value = coefficients[column].high;
  const Restrictions* const given = rows.restrictions;
  if (column == 0 || !given || !given->has_bounds()) return value;
  return min(given->high[column], max(given->low[column], value));
}

std::vector<double> Fit::null_vector(std::size_t index) const {
  std::vector<double> vector = qr->rank.dependence.null_vectors[index];
  for (std::size_t j = 0; j < vector.size(); ++j)
    vector[j] = std::ldexp(vector[j], -rows.transform.exponents[j]);
  vector[0] -= rows.options.x_origin * vector[1];
  return vector;
}

double Fit::squared_terms() const {
  return ols::squared_terms(qr->inverse, rows.centred(qr->rank.kept), solution, rows.intercept());
}

Fit to_user_units(const RowPasses& rows, const Factorisation& qr, Solution solution) {
  if (is_spoilt_by_spike(rows, qr.rank, solution)) return {rows, kOutOfRange};
  Fit fit{rows, qr.rank.is_full() ? kOk : kSingular, &qr, std::move(solution)};
  fit.coefficients.resize(rows.columns);
  for (std::size_t k = 0; k < fit.solution.columns.size(); ++k) {
    const int j = fit.solution.columns[k], exponent = rows.transform.exponent_of_slope(j);
    const auto [high, low] = fit.solution.coefficients[k];
    fit.coefficients[j] = {times_power_of_two(high, exponent), times_power_of_two(low, exponent)};
    if (k < qr.rank.kept.size() && !is_representable(fit, k)) return {rows, kOutOfRange};
  }
  if (rows.restrictions && !keeps_restrictions(fit)) return {rows, kOutOfRange};
  if (fit.status == kSingular && rows.options.singular == Singular::kMinNorm) minimise_norm(fit);
  return fit;
}

bool has_enough_rows(const RowPasses& rows) {
  return rows.counts.weighted_rows >= rows.fewest_rows;
}

std::optional<Factorisation> factorise_rows(const RowPasses& rows, FactorMemory& memory,
                                            std::span<const double> start) {
  const bool has_bounds = rows.restrictions && rows.restrictions->has_bounds();
  rows.factor(has_bounds, memory.triangle);
  if (has_bounds) return factorise_within_bounds(rows, memory, start);
  return rows.restrictions ? factorise_restricted(rows, memory) : factorise(rows, memory);
}

}  // namespace lw::ols
