#include "ols/report/covariance.hpp"

#include <numeric>

#include "model/peak.hpp"
#include "model/statistics.hpp"
#include "ols/report/residual_sums.hpp"

namespace lw::ols {
namespace {

// The small-sample factor of one way's squares.
double factor_of(const Fit& fit, const ScoreSums& sums, std::size_t way) {
  const RowPasses& rows = fit.rows;
  const double n = rows.counts.effective_rows, df = n - fit.qr->rank.value;
  const double spared = rows.absorbed ? rows.absorbed->nested_rank : 0;
  // Each singleton took one degree of freedom too.
  const double counted = n - (rows.absorbed ? rows.absorbed->singletons : 0);
  const double factor =
      small_sample_factor(rows.options, counted, df + spared, sums.cluster_counts[way]);
  // Rows that share both keys are counted by each, so the third way takes them off once.
  return way == 2 ? -factor : factor;
}

// G, with a row for each reported coefficient. Each row is over a power of two.
struct ScaledReadout {
  Readout<double> readout;
  std::vector<int> columns, exponents;  // of each row
  std::vector<double> memory;           // where G itself will not do
};

ScaledReadout find_readout(const Fit& fit) {
  const Transform& transform = fit.rows.transform;
  const Inverse<double>& inverse = fit.qr->inverse;
  const std::vector<int>& kept = fit.qr->rank.kept;
  const Index size = inverse.size;
  const double x_origin = fit.rows.options.x_origin;
  ScaledReadout scaled{{inverse.g.data(), size, size, inverse.is_triangular}, kept, {}, {}};
  if (!fit.shortening && x_origin == 0) {
    scaled.exponents.reserve(size);
    for (const int j : kept) scaled.exponents.push_back(transform.exponent_of_slope(j));
    return scaled;
  }

  const Index columns = fit.rows.columns;
  std::vector<double>& rows = scaled.memory;
  rows.resize(columns * size);
  for (Index a = 0; a < size; ++a) {
    for (Index k = 0; k < size; ++k)
      rows[kept[a] * size + k] = std::ldexp(inverse.g[a * size + k], -transform.exponents[kept[a]]);
  }
  for (Index k = 0; k < size; ++k) {
    rows[k] = fnma(x_origin, rows[size + k], rows[k]);
    if (fit.shortening) fit.shortening->project(&rows[k], size);
  }
  scaled.columns.resize(columns);
  std::iota(scaled.columns.begin(), scaled.columns.end(), 0);
  for (Index j = 0; j < columns; ++j) {  // so that no square overflows
    const std::span row = std::span(rows).subspan(j * size, size);
    double most = 0;
    for (const double entry : row) most = max(most, abs(entry));
    int exponent = 0;
    std::frexp(most, &exponent);
    for (double& entry : row) entry = std::ldexp(entry, -exponent);
    scaled.exponents.push_back(transform.y_exponent + exponent);
  }
  scaled.readout = {rows.data(), columns, size, false};
  return scaled;
}

// A row of leverage 1 has a residual of 0, which says nothing of its variance.
bool is_moved_by_unmeasured(const Fit& fit, const Meat& meat, const Readout<double>& readout,
                            Index i, double norm) {
  const double least = least_move_at_leverage_one(fit.qr->inverse.rounding) * norm;
  for (std::size_t at = 0; at < meat.unmeasured_rows.size(); at += readout.size) {
    if (abs(readout.times(i, &meat.unmeasured_rows[at])) > least) return true;
  }
  return false;
}

std::vector<double> robust_covariance(const Fit& fit, const Readout<double>& readout,
                                      const Meat& meat, const SumScores& sum_scores, bool whole) {
  const Index count = readout.count;
  std::vector<double> matrix(count * count), gross(count), product(readout.size);
  sandwich_covariance(readout, meat.matrix.data(), whole, product.data(), matrix.data());
  bool has_lost_digits = false;
  for (Index i = 0; i < count; ++i) {
    gross[i] = terms_of_variance(readout, i, meat.gross.data(), 1);
    has_lost_digits = has_lost_digits || has_cancelled(matrix[i * count + i], gross[i]);
  }
  if (has_lost_digits) {
    note_path<"scores of the coefficients">();
    Meat direct = find_meat(fit, sum_scores(&readout), count);
    matrix = std::move(direct.matrix);
    gross = std::move(direct.gross);
  }

  constexpr double kRounding = 16 * kEpsilon;
  for (Index i = 0; i < count; ++i) {
    const double squares = readout.times(i, readout.row(i));
    double& variance = matrix[i * count + i];
    if (variance < meat.cluster_floor * squares + kRounding * gross[i]) variance = kNaN;
    if (!is_moved_by_unmeasured(fit, meat, readout, i, std::sqrt(squares))) continue;
    for (Index j = 0; j < count; ++j) matrix[i * count + j] = matrix[j * count + i] = kNaN;
  }
  return matrix;
}

}  // namespace

double Meat::floor() const {
  return cluster_floor + kRoundingOfMeat * std::accumulate(gross.begin(), gross.end(), 0.0);
}

Meat find_meat(const Fit& fit, ScoreSums sums, Index size) {
  const RowPasses& rows = fit.rows;
  Meat meat;
  meat.matrix.resize(size * size);
  meat.gross.resize(size);
  for (std::size_t way = 0; way < sums.squares.size(); ++way) {
    std::vector<double>& squares = sums.squares[way];
    complete_square(squares.data(), size, factor_of(fit, sums, way));
    for (Index at = 0; at < size * size; ++at) meat.matrix[at] += squares[at];
    for (Index i = 0; i < size; ++i) meat.gross[i] += abs(squares[i * size + i]);
  }
  // Unlike a row that a dummy marks, a spike has a share in every error, which cannot be found.
  if (sums.has_little_room && rows.spike_ratio() > kSpikeRatio) {
    std::ranges::fill(meat.matrix, kNaN);
    std::ranges::fill(meat.gross, kNaN);
  }
  meat.cluster_counts = sums.cluster_counts;
  meat.unmeasured_rows = std::move(sums.unmeasured_rows);

  const CovarianceKind kind = rows.options.cov;
  const double evidence = rows.counts.nobs - (rows.absorbed ? rows.absorbed->singletons : 0);
  meat.has_clusters = kind == CovarianceKind::kCluster ||
                      (kind == CovarianceKind::kHac && meat.cluster_counts[0] < evidence);
  if (meat.has_clusters) {
    meat.cluster_floor =
        floor_of_clusters(fit.qr->inverse.rounding, rows.counts.nobs, fit.solution.sse);
  }
  return meat;
}

Covariance find_covariance(const Fit& fit, const Meat* meat, const SumScores& sum_scores,
                           bool whole) {
  const ScaledReadout scaled = find_readout(fit);
  const Index columns = fit.rows.columns, count = scaled.readout.count;
  std::vector<double> matrix;
  if (meat) {
    matrix = robust_covariance(fit, scaled.readout, *meat, sum_scores, whole);
  } else {
    matrix.resize(count * count);
    classical_covariance(scaled.readout, whole, matrix.data());
  }

  Covariance covariance{std::vector<double>(columns),
                        std::vector<double>(whole ? columns * columns : 0)};
  for (Index a = 0; a < count; ++a) {
    const Index i = scaled.columns[a];
    covariance.errors[i] =
        times_power_of_two(std::sqrt(matrix[a * count + a]), scaled.exponents[a]);
    for (Index b = 0; whole && b < count; ++b) {
      covariance.matrix[i * columns + scaled.columns[b]] =
          times_power_of_two(matrix[a * count + b], scaled.exponents[a] + scaled.exponents[b]);
    }
  }
  return covariance;
}

ScoreSums sum_scores_of_coefficients(const Fit& fit, const SumScores& sum_scores) {
  const ScaledReadout scaled = find_readout(fit);
  return sum_scores(&scaled.readout);
}

}  // namespace lw::ols
