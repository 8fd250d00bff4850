#include "ols/fitter.hpp"

namespace lw::ols {
namespace {

// From this many targets on, a copy of a large design that they share repays its memory.
constexpr Index kLeastTargetsToHold = 4;

bool have_same_gaps(const Panel& panel, const Sample& sample, Index one, Index other) {
  for (Index i = 0; i < sample.count; ++i) {
    const Index row = sample.row(i);
    if (is_finite(panel.y(row, one)) != is_finite(panel.y(row, other))) return false;
  }
  return true;
}

}  // namespace

Fitter::Fitter(const Panel& panel, const Options& options, FieldSet fields,
               const Clusters& clusters, const Absorbed* absorbed)
    : panel_(panel),
      options_(options),
      fields_(fields),
      clusters_(clusters),
      absorbed_(absorbed),
      // The rule for a window's spikes looks at its condition number.
      factor_memory_(options, !options.is_single_fit || (fields & only_field(kConditionNumber))) {}

void Fitter::set_sample(const Sample& sample, Threads threads) {
  sample_ = sample;
  threads_ = threads;
  rows_.reset();
  reader_.forget();
}

// Whether the last rows would be this target's too. It notes the gaps of `y`, unless that is null.
bool Fitter::has_gaps_of_rows(Index target, const Lanes* y) {
  if (!panel_.shares_design() || (panel_.targets == 1 && !absorbed_)) return false;
  if (!y) return rows_ && have_same_gaps(panel_, sample_, rows_->source.target, target);
  const Index packs = packs_for(sample_.count);
  Lanes* const presence = presence_.reserve(packs);
  Mask differs{};
  for (Index i = 0; i < packs; ++i) {
    const Lanes is_present = only(is_finite(y[i]), Lanes(1.0));
    if (rows_) differs = differs || is_present != presence[i];
    presence[i] = is_present;
  }
  return rows_ && !any(differs);
}

const ScaledRows& Fitter::load(Index target) {
  const Source source{panel_, options_, absorbed_, sample_, target, threads_};
  const Restrictions* const given = options_.restrictions_of(sample_.group);
  const bool holds = !is_large(sample_.count, source.columns()) || !options_.is_single_fit ||
                     (panel_.shares_design() && panel_.targets >= kLeastTargetsToHold) ||
                     (given && sample_.count < source.columns());
  Lanes* const y = holds ? read(target) : nullptr;
  reader_.use_up(target);
  const bool is_shared = has_gaps_of_rows(target, y);
  if (is_shared && holds) {
    rows_->set_target(target, y);
    return *rows_;
  }
  const std::vector<int> exponents = is_shared ? rows_->transform.exponents : std::vector<int>();
  rows_ = std::make_unique<ScaledRows>(source, y, row_memory_);
  if (!is_shared || exponents != rows_->transform.exponents) shared_ = {};
  return *rows_;
}

// Gives nothing, to leave this target to the usual solver.
std::optional<Solution> Fitter::solve_wide_ridge() {
  const ScaledRows& rows = *rows_;
  if (!shared_.is_wide) {
    shared_.is_wide = options_.is_single_fit && rows.is_held() &&
                      WideRidge::suits(rows, *rows.restrictions) &&
                      wide_ridge_.factor(rows, rows.scaled_restrictions());
  }
  if (!*shared_.is_wide) return {};
  return wide_ridge_.solve(rows);
}

// The same.
std::optional<Solution> Fitter::solve_on_free_columns() {
  const ScaledRows& rows = *rows_;
  if (!shared_.has_free_columns) {
    const bool finds_rank = fields_ & (kFromSquares | only_fields(kRank, kCentred));
    shared_.has_free_columns =
        FreeColumns::suits(rows) && free_columns_.prepare(rows, finds_rank, factor_memory_);
  }
  if (!*shared_.has_free_columns) return {};
  shared_.results = {};
  return free_columns_.solve(rows);
}

// Null where bounds have no fit in float64.
const Factorisation* Fitter::find_factorisation() {
  const ScaledRows& rows = *rows_;
  const int y_exponent = rows.transform.y_exponent;
  const bool depends_on_y =
      rows.restrictions && (rows.restrictions->has_bounds() || shared_.y_exponent != y_exponent);
  if (shared_.qr && !depends_on_y) {
    note_path<"shared factorisation">();
    return &*shared_.qr;
  }
  if (rows.restrictions && rows.restrictions->has_bounds()) note_path<"bounds on all columns">();
  // From far away, its anchors would stop it short of the best among many nearly dependent columns.
  const bool has_tried_free = shared_.has_free_columns.value_or(false);
  const std::vector<double> start =
      has_tried_free ? free_columns_.slopes_reached() : std::vector<double>();
  shared_.qr = factorise_rows(rows, factor_memory_, start);
  shared_.y_exponent = y_exponent;
  shared_.results = {};
  return shared_.qr ? &*shared_.qr : nullptr;
}

Fit Fitter::solve(bool enough) {
  const ScaledRows& rows = *rows_;
  if (!enough || !has_enough_rows(rows)) return {rows, kTooFew};
  if (std::optional<Solution> solution = rows.restrictions ? solve_wide_ridge() : std::nullopt) {
    note_path<"wide ridge">();
    return to_user_units(rows, wide_ridge_.qr, std::move(*solution));
  }
  if (std::optional<Solution> solution =
          rows.restrictions ? solve_on_free_columns() : std::nullopt) {
    note_path<"free columns">();
    return to_user_units(rows, free_columns_.qr, std::move(*solution));
  }
  const Factorisation* const qr = find_factorisation();
  if (!qr) return {rows, kOutOfRange};
  return to_user_units(rows, *qr, refine(rows, *qr));
}

void Fitter::report(const Fit& fit, const Destination& destination, const RowPlanes& planes) {
  const ScaledRows& rows = *rows_;
  std::vector<double>& leverage =
      fit.qr == &wide_ridge_.qr ? wide_ridge_.leverage : shared_.results.leverage;
  const ResidualSums<double> sums =
      pass_over_residuals(rows, fit, {destination.outputs.fields, planes, leverage});
  const auto scores = [this, &fit](const Readout<double>* readout) {
    return sum_scores(*rows_, fit, readout, clusters_, cluster_memory_);
  };
  ols::report(fit, sums, scores, shared_.results, destination);
}

}  // namespace lw::ols
