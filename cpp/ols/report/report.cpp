#include "ols/report/report.hpp"

#include "model/statistics.hpp"
#include "ols/report/coefficients.hpp"

namespace lw::ols {
namespace {

// Of y, in the stored units. Beside fixed effects, of what they leave of it.
struct Squares {
  double explained = kNaN, total = kNaN;
};

Squares find_squares(const Fit& fit, const ResidualSums<double>& sums) {
  if (!fit.exists()) return {};
  const double summed = sums.squares.value(), sse = fit.solution.sse;
  Squares squares =
      fit.solution.is_projection ? Squares{summed, summed + sse} : Squares{summed - sse, summed};
  // A fit that is only what r2 is measured from explains 0, and not a difference's rounding.
  const std::size_t of_level = fit.qr->constant.is_spanned ? 1 : 0;
  const bool has_no_slope = fit.solution.columns.size() == (fit.rows.intercept() ? 1 : 0);
  if (has_no_slope && fit.solution.columns.size() == of_level) squares.explained = 0;
  return squares;
}

// The weighted squares of a constant that is `level` in y's true units.
double squares_of_level(const Fit& fit, double level) {
  return std::pow(level / fit.rows.transform.y_unit() * fit.qr->inverse.norms[0], 2);
}

double find_skew(const Fit& fit, const Moments<double>& moments, double total) {
  const Solution& solution = fit.solution;
  double terms = std::pow(solution.level.y_norm, 2) + fit.squared_terms();
  if (fit.rows.absorbed) {
    terms += squares_of_level(fit, fit.rows.absorbed->levels[0]);
    for (std::size_t k = 1; k < solution.columns.size(); ++k) {
      const double level =
          solution.coefficients[k].high * fit.rows.absorbed_level(solution.columns[k]);
      terms += std::pow(level * fit.qr->inverse.norms[0], 2);
    }
  }
  return moments.skew(solution.sse, rounding_squares(total, terms, fit.rows.columns));
}

// NaN where the effects leave only rounding of y.
double find_r2_within(const Fit& fit, const Squares& squares) {
  const double of_effects = squares_of_level(fit, fit.rows.absorbed->levels[0]);
  const bool varies = squares.total > rounding_squares(of_effects, 0.0, 0);
  return varies ? squares.explained / squares.total : kNaN;
}

FitSums<double, double> find_sums(const Fit& fit, const Reported& reported, Squares squares) {
  const RowPasses& rows = fit.rows;
  const Transform& transform = rows.transform;
  const double sse = fit.solution.sse;
  if (fit.exists() && rows.absorbed) {  // the effects explain a part of y too
    const double total = squares_of_level(fit, rows.absorbed->y_deviation);
    squares.total = total > 0 ? total : kNaN;
    squares.explained = rows.restrictions ? squares.total - sse : max(0.0, squares.total - sse);
  }
  const double only_slope = rows.columns == 2 ? reported.tested[1] : 1;
  return {.centred = fit.exists() && fit.qr->constant.is_spanned ? 1.0 : 0.0,
          .nobs = rows.counts.nobs,
          .effective_rows = rows.counts.effective_rows,
          .relevance_scale = rows.counts.relevance_scale,
          .rank = fit.exists() ? fit.qr->rank.value : 0,
          .condition_number = fit.exists() ? fit.qr->rank.condition_number : 0,
          .nan_mask = fit.exists() ? 0 : kNaN,
          .sse = sse,
          .explained = squares.explained,
          .total = squares.total,
          .unit = times_power_of_two(1, transform.y_exponent + transform.root_weight_exponent),
          .only_slope = rows.restrictions ? kNaN : only_slope};
}

Covariance covariance_of(const Fit& fit, const Meat* meat, const SumScores& sum_scores,
                         SharedResults& shared, const Outputs& outputs) {
  const Index columns = fit.rows.columns;
  const bool whole = outputs.wants(kCoefCov);
  if (!fit.exists() || !outputs.wants_errors() || fit.rows.has_powers())
    return {std::vector<double>(columns), std::vector<double>(whole ? columns * columns : 0)};
  if (meat || fit.shortening) return find_covariance(fit, meat, sum_scores, whole);
  if (!shared.classical || shared.y_exponent != fit.rows.transform.y_exponent) {
    shared.classical = find_covariance(fit, nullptr, sum_scores, whole);
    shared.y_exponent = fit.rows.transform.y_exponent;
  }
  return *shared.classical;
}

// What prediction.hpp describes, but for the matrices.
void report_solution(const Fit& fit, SharedResults& shared, const Destination& put) {
  const RowPasses& rows = fit.rows;
  const int columns = rows.columns;
  for (int j = 0; put.outputs.wants(kSolution) && j < columns; ++j) {
    put(kSolution, j, fit.exists() ? fit.coefficients[j].high : kNaN);
    put(kSolution, columns + j, fit.exists() ? fit.coefficients[j].low : 0);
  }
  // Once the dependent columns are dropped, the fit is that of the others.
  const bool has_nulls = fit.status == kSingular && rows.options.singular != Singular::kDrop;
  if (has_nulls && put.nulls && put.outputs.wants(kNullStart) && shared.null_start == 0)
    shared.null_start = put.nulls->add(fit.qr->rank.dependence, rows.transform.exponents);
  put(kNullStart, 0, integer_bits(has_nulls ? double(shared.null_start) : 0));
  put(kShift, 0, fit.exists() ? rows.transform.shift.scale : 1);
  put(kShift, 1, fit.exists() ? rows.transform.shift.offset : 0);
}

// A square over the kept columns, padded with zeros to all.
void put_square(const Destination& put, Field field, Index columns, Index size, auto entry) {
  for (Index i = 0; put.outputs.wants(field) && i < columns; ++i) {
    for (Index k = 0; k < columns; ++k)
      put(field, i * columns + k, i < size && k < size ? entry(i * size + k) : 0);
  }
}

// The root serves only what all solutions agree on, so any of them will do.
void report_root(const Fit& fit, double noise, const Destination& put) {
  const Transform& transform = fit.rows.transform;
  const Index columns = fit.rows.columns, size = fit.exists() ? fit.qr->inverse.size : 0;
  Index place = 0;  // among the kept
  for (int i = 0; i < columns; ++i) {
    put(kOrigin, i,
        fit.exists() ? times_power_of_two(transform.origin[i], transform.exponents[i]) : 0);
    const bool is_kept = place < size && fit.qr->rank.kept[place] == i;
    for (Index k = 0; k < columns; ++k) {
      const double entry = is_kept && k < size ? fit.qr->inverse.t[place * size + k] : 0;
      const int exponent = entry == 0 ? 0 : transform.exponent_of_slope(i);
      put(kRoot, i * columns + k, noise * times_power_of_two(entry, exponent));
    }
    if (is_kept) ++place;
  }
}

void report_meat(const Fit& fit, const std::optional<Meat>& found, const Destination& put) {
  const Meat none;
  const Meat& meat = found ? *found : none;
  for (int way = 0; way < 2; ++way) put(kClusters, way, found ? meat.cluster_counts[way] : kNaN);
  put(kTimes, 0, found ? meat.cluster_counts[0] : kNaN);
  put(kVarianceFloor, 0, meat.floor());
  put(kVarianceFloor, 1, meat.has_clusters ? kNaN : 0);
  const Index columns = fit.rows.columns, size = std::ssize(meat.gross);
  put_square(put, kMeat, columns, size, [&](Index at) { return meat.matrix[at]; });
  // Such rows are orthonormal, so there is room for all of them.
  put_square(put, kUnmeasured, columns, size, [&](Index at) {
    if (at >= std::ssize(meat.unmeasured_rows)) return 0.0;
    return meat.unmeasured_rows[at] / least_move_at_leverage_one(fit.qr->inverse.rounding);
  });
}

void report_null_vectors(const Fit& fit, const Destination& put) {
  const Index columns = fit.rows.columns;
  const Index count = fit.exists() ? std::ssize(fit.qr->rank.dependence.dropped) : 0;
  for (Index k = 0; k < columns; ++k) {
    const std::vector<double> vector = k < count ? fit.null_vector(k) : std::vector(columns, 0.0);
    for (Index j = 0; j < columns; ++j) put(kNullVectors, k * columns + j, vector[j]);
  }
  put(kNullSlack, 0, fit.exists() ? fit.qr->rank.dependence.slack : 0);
}

void report_constant(const Fit& fit, const Destination& put) {
  for (int j = 1; j < fit.rows.columns; ++j) {
    const double slope = fit.exists() ? fit.qr->constant.slopes[j] : 0;
    put(kConstant, j - 1, slope == 0 ? 0 : std::ldexp(slope, -fit.rows.transform.exponents[j]));
  }
}

// At a high level of y the slopes are solved for again, with that level taken out.
void report_centred_slopes(const Fit& fit, const Reported& reported, double total,
                           const Destination& put) {
  const RowPasses& rows = fit.rows;
  for (int j = 1; j < rows.columns; ++j) put(kCentredBeta, j - 1, reported.coefficients[j]);
  const bool has_constant = fit.status == kOk && fit.qr->constant.is_spanned && !rows.restrictions;
  if (!has_constant || !has_high_level(fit.solution.level.y_norm, total)) return;

  const double level = rows.transform.y_origin;
  Solution guess = fit.solution;
  for (std::size_t k = 0; k < guess.columns.size(); ++k) {
    guess.coefficients[k] += exact_product(-level, fit.qr->constant.slopes[guess.columns[k]]);
    guess.coefficients[k] = normalised(guess.coefficients[k]);
  }
  guess.columns.push_back(0);
  guess.coefficients.push_back({level});
  const Solution centred = refine_from(rows, *fit.qr, std::move(guess));
  for (std::size_t k = 0; k < fit.qr->rank.kept.size(); ++k) {
    const int j = centred.columns[k];
    assert(j > 0);
    put(kCentredBeta, j - 1,
        std::ldexp(centred.coefficients[k].high, rows.transform.exponent_of_slope(j)));
  }
}

}  // namespace

void report(const Fit& fit, const ResidualSums<double>& residual_sums, const SumScores& sum_scores,
            SharedResults& shared, const Destination& put) {
  const RowPasses& rows = fit.rows;
  const Outputs& outputs = put.outputs;
  const bool is_robust = is_sandwich(rows.options.cov);
  std::optional<Meat> meat;
  if (fit.exists() && is_robust &&
      (outputs.wants_errors() || outputs.wants(kMeat, kClusters, kTimes)))
    meat = find_meat(fit, sum_scores(nullptr), fit.qr->inverse.size);
  const Reported reported =
      as_reported(fit, covariance_of(fit, meat ? &*meat : nullptr, sum_scores, shared, outputs));

  outputs.status[put.offset] = fit.status;
  put(kAlpha, 0, reported.coefficients[0]);
  for (int j = 1; j < rows.columns; ++j) put(kBeta, j - 1, reported.coefficients[j]);
  report_solution(fit, shared, put);

  const Squares squares = find_squares(fit, residual_sums);
  const FitSums<double, double> sums = find_sums(fit, reported, squares);
  report_statistics(sums, outputs, put);
  put(kCentred, 0, fit.exists() ? sums.centred : 1);
  if (outputs.wants(kResidSkew))
    put(kResidSkew, 0, fit.exists() ? find_skew(fit, residual_sums.moments, squares.total) : kNaN);
  if (rows.absorbed) {
    const double r2_within = fit.exists() ? find_r2_within(fit, squares) : kNaN;
    put(kR2Within, 0, r2_within);
    put(kCorr, 0, correlation(r2_within, sums.only_slope));
  }

  const double noise = is_robust ? unit_noise(sums.effective_rows - sums.rank, sums.nan_mask)
                                 : sums.noise(rows.options.cov == CovarianceKind::kKnown);
  const Covariance& covariance = reported.covariance;
  report_errors(Errors<double, double>{rows.columns - 1, rows.intercept() && !rows.absorbed,
                                       covariance.errors.data(), covariance.matrix.data(),
                                       reported.tested.data()},
                noise, outputs, put);
  if (outputs.wants(kRoot)) report_root(fit, noise, put);
  if (is_robust) report_meat(fit, meat, put);
  if (outputs.wants(kNullVectors)) report_null_vectors(fit, put);
  if (outputs.wants(kConstant)) report_constant(fit, put);
  if (outputs.wants(kCentredBeta)) report_centred_slopes(fit, reported, squares.total, put);
}

}  // namespace lw::ols
