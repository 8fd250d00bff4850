#include "ols/chunks/chunks.hpp"

#include <numeric>

#include "ols/chunks/merged_rows.hpp"

namespace lw::ols {
namespace {

Source source_of(const Chunk& chunk) {
  return {chunk.panel,  chunk.options,
          nullptr,      {.grouping = {}, .count = chunk.panel.rows},
          chunk.target, {}};
}

// The fit of all chunks. Each task finds it again from the same sums, and so gets the same bits.
class WholeFit {
 public:
  WholeFit(const Options& options, const ChunkSums& sums, FieldSet fields) : rows_(options, sums) {
    if (rows_.counts.nobs < options.min_obs || !has_enough_rows(rows_)) {
      fit_ = std::make_unique<Fit>(Fit{rows_, kTooFew});
      return;
    }
    FactorMemory memory(options, fields & only_field(kConditionNumber));
    qr_ = factorise_rows(rows_, memory);
    solve();
    if (!sums.is_measured || !fit_->exists()) return;
    rows_.use_measurement(by_column());
    solve();

    // One step of refinement sees less far past a spike than many do.
    constexpr double kWorstSpike = 1e20, kMostChange = 1e-14;
    if (rows_.spike_ratio() > kWorstSpike) fit_ = std::make_unique<Fit>(Fit{rows_, kOutOfRange});
    const double gain = sums.misfit.sse.value() - fit_->solution.sse;
    has_rough_residuals =
        rows_.spike_ratio() > kSpikeRatio && gain > kMostChange * fit_->solution.sse;
  }

  const Fit& fit() const { return *fit_; }

  // The coefficients of all columns, in the stored units.
  std::vector<DoubleDouble<double>> by_column() const {
    std::vector<DoubleDouble<double>> all(rows_.columns);
    const Solution& solution = fit_->solution;
    for (std::size_t k = 0; k < solution.columns.size(); ++k)
      all[solution.columns[k]] = solution.coefficients[k];
    return all;
  }

  // Whether those of the second pass have too few digits, beside a spike.
  bool has_rough_residuals = false;

 private:
  void solve() {
    fit_ = std::make_unique<Fit>(qr_ ? to_user_units(rows_, *qr_, refine(rows_, *qr_))
                                     : Fit{rows_, kOutOfRange});
  }

  MergedRows rows_;
  std::optional<Factorisation> qr_;
  std::unique_ptr<Fit> fit_;
};

// The same fit, with the residuals of these rows.
Fit on_rows(const Fit& whole, const ScaledRows& rows) {
  Fit fit{rows, whole.status, whole.qr, whole.solution, whole.coefficients, whole.shortening};
  fit.solution.measured = fit.solution.coefficients;
  fit.solution.step.clear();
  return fit;
}

// The residuals' weighted mean, which every chunk knows.
double centre_of_residuals(const Fit& whole) {
  std::vector<int> columns = whole.solution.columns;
  std::vector<DoubleDouble<double>> coefficients = whole.solution.coefficients;
  columns.push_back(0);
  coefficients.emplace_back();
  const double pull =
      whole.rows.measure(columns, coefficients.data(), nullptr).pulls.back().value();
  return pull / whole.rows.start({}).weight;
}

// Padded to the room that ChunkSums has for them.
void store(ScoreSums found, ScoreSums& to) {
  found.squares[0].resize(to.squares[0].size());
  to = std::move(found);
}

}  // namespace

ChunkSums factor_chunk(const Chunk& chunk) {
  note_path<"chunks of rows">();
  RowMemory memory;
  const ScaledRows rows(source_of(chunk), nullptr, memory);
  ChunkSums sums(chunk.options, rows.columns);
  sums.counts = rows.counts;
  if (rows.counts.weighted_rows == 0) return sums;
  sums.transform = rows.transform;
  sums.lightest_root = rows.lightest_root();
  Triangle triangle;
  rows.factor(true, triangle);
  sums.take_triangle(triangle);
  // With an intercept the triangle has y less its origin.
  for (Index i = 0; i <= rows.columns; ++i)
    sums.y_varies = sums.y_varies || sums.entry(i, rows.columns) != 0;
  if (!rows.intercept()) sums.y_varies = rows.start({}).spread > 0;
  return sums;
}

ChunkSums measure_chunk(const Chunk& chunk, const ChunkSums& factored, FieldSet fields) {
  ChunkSums sums = factored;
  sums.is_measured = true;
  const WholeFit whole(chunk.options, factored, 0);
  if (!whole.fit().exists() || chunk.panel.rows == 0) return sums;
  RowMemory memory;
  const ScaledRows rows(source_of(chunk), factored.transform, memory);
  const Fit fit = on_rows(whole.fit(), rows);

  std::vector<int> all_columns(rows.columns);
  std::iota(all_columns.begin(), all_columns.end(), 0);
  sums.misfit = rows.measure(all_columns, whole.by_column().data(), nullptr);
  std::vector<double> no_leverage;
  sums.residual_sums =
      pass_over_residuals(rows, fit, {fields, {}, no_leverage, centre_of_residuals(whole.fit())});
  if (is_sandwich(chunk.options.cov) && (fields & fields_with(kByCov))) {
    ClusterMemory no_clusters;
    const SumScores scores = [&](const Readout<double>* readout) {
      return sum_scores(rows, fit, readout, {}, no_clusters);
    };
    store(scores(nullptr), sums.scores);
    store(sum_scores_of_coefficients(fit, scores), sums.coefficient_scores);
  }
  // A spike that the fit explains leaves the residuals far below y.
  const bool may_hide_spike = std::sqrt(fit.solution.sse) * kSpikeRatio < fit.solution.level.y_norm;
  if (may_hide_spike || needs_leverage(chunk.options.cov)) sums.peaks = rows.peaks();
  return sums;
}

void report_chunks(const Options& options, const ChunkSums& measured,
                   const Destination& destination) {
  const WholeFit whole(options, measured, destination.outputs.fields);
  const SumScores scores = [&](const Readout<double>* readout) {
    ScoreSums sums = readout ? measured.coefficient_scores : measured.scores;
    sums.has_little_room = sums.has_little_room || whole.has_rough_residuals;
    return sums;
  };
  ResidualSums<double> residual_sums = measured.residual_sums;
  // Residuals that are all the same differ from their centre by its rounding alone.
  constexpr double kLeastVariance = 1e-9;  // as a share of the mean square
  Moments<double>& moments = residual_sums.moments;
  const double of_mean = moments.first * moments.first / moments.count;
  const bool varies = moments.second - of_mean > kLeastVariance * moments.second;
  if (whole.has_rough_residuals || !varies) moments.third = kNaN;
  SharedResults shared;
  report(whole.fit(), residual_sums, scores, shared, destination);
}

void report_rows_of_chunk(const Chunk& chunk, const ChunkSums& measured, const RowPlanes& planes) {
  const WholeFit whole(chunk.options, measured, 0);
  RowMemory memory;
  const ScaledRows rows(source_of(chunk), measured.transform, memory);
  Fit fit = on_rows(whole.fit(), rows);
  if (fit.exists() && rows.is_held()) measure_as_is(rows, fit.solution);
  std::vector<double> no_leverage;
  pass_over_residuals(rows, fit, {0, planes, no_leverage});
}

}  // namespace lw::ols
