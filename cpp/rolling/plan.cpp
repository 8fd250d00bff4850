#include "rolling/plan.hpp"

#include "rolling/gap.hpp"
#include "rolling/job.hpp"

namespace lw {
namespace {

// Factors hold squares, which have too little range for a window weight below this.
constexpr double kLightestWindowWeight = 1e-100;
// Below this many targets, lanes across segments are fuller than lanes across targets.
constexpr Index kFewestTileTargets = kLanes - 2;
// A merge grows with the cube of the regressors, and adding a row with their square.
constexpr int kFewestTreeRegressors = 7;

// With more, a loop that ages both a head and a tail outgrows the cache of decoded instructions.
constexpr int kMostAgedInStrips = 3;

// Wide tiles read and write long runs of memory, and spread the cost of a shared design.
constexpr Index kWidestTile = 384;
// Strips gain from longer runs still, if those need no copy.
constexpr Index kWidestUncopiedTile = 2560;
// A pass over each window is fast only while its rows stay in cache.
constexpr Index kWidestRereadTile = 128;

// Above this share of targets with gaps, the general kernel on all of them beats repairs.
constexpr double kMostRepaired = 0.3;
// In strips it wins sooner, and above all if it is lean and has few regressors.
constexpr double kMostRepairedInStrips = 0.2, kMostRepairedPerLeanRegressor = 0.045;

// So many coefficients would not stay in cache until they are read.
constexpr Index kLeastUncached = 1 << 21;

// A strand's results wait in cache to be copied out, which bounds the rows of a load.
constexpr Index kStagedBytes = 1 << 17;
constexpr Index kFewestStagedRows = 4, kMostStagedRows = 256;
// Outside strips a load may be longer, and then holds a year of weekdays.
constexpr Index kMostSteppedRows = 288;

// Fewer strands than this, each a whole group, leave lanes or threads idle.
constexpr Index kFewestWholeStrands = 4 * Index(kLanes);

// A pack of columns this long stays in the second cache.
constexpr Index kMostCachedRows = 1 << 13;
// With more targets, a copy of the rows costs more than it saves.
constexpr Index kMostMovedTargets = 32;
// A window costs over twice as much if it is picked from a list, and so is outside strips.
constexpr double kLeastShareOfSources = 0.4;

Sweep choose_sweep(const RollingJob& job) {
  if (job.is_stream) return Sweep::kTiles;
  if (job.model.method != Method::kAuto) return Sweep::kRefits;
  if (job.model.least_window_weight < kLightestWindowWeight) return Sweep::kRefits;
  return job.panel.targets < kFewestTileTargets ? Sweep::kStrands : Sweep::kTiles;
}

WindowRoute choose_windows(const Model& model) {
  if (model.window_weights) return WindowRoute::kRowsAnew;
  const bool is_one_stretch = model.window > 0 && model.window <= kFoldRows;
  if (model.regressors >= kFewestTreeRegressors && is_one_stretch && !model.decays())
    return WindowRoute::kTree;
  return WindowRoute::kMerge;
}

ForecastRoute choose_forecast(const RollingJob& job) {
  switch (job.forecast.kind) {
    case Forecast::kNextTime:
      return job.timeline.times ? ForecastRoute::kManyRows : ForecastRoute::kNextRow;
    case Forecast::kEvenGap:
      return job.model.wants(kFitted, kResid) ? ForecastRoute::kShiftedRow : ForecastRoute::kNone;
    case Forecast::kUnevenGap:
      return ForecastRoute::kManyRows;
    case Forecast::kNone:
      break;
  }
  return ForecastRoute::kNone;
}

// Each window of a strip ends one row after the last, and is reported.
bool suits_strips(const RollingJob& job, const KernelPlan& kernel) {
  if (!kernel.is_quick || kernel.is_centring || job.model.window_weights) return false;
  const bool ages_tails = job.model.decays() && !job.timeline.expands();
  if (ages_tails && job.model.regressors > kMostAgedInStrips) return false;
  return job.timeline.keeps_all && choose_forecast(job) != ForecastRoute::kManyRows;
}

// Whether a pack of targets can be read where it lies.
bool has_rows_of_packs(const Strided& y) {
  constexpr Index kDouble = sizeof(double);
  if (y.single || y.stride[1] != kDouble) return false;
  return y.stride[0] >= kLanes * kDouble && y.stride[0] % kDouble == 0;
}

// A store that bypasses the cache must be of a whole pack, and aligned.
bool has_large_aligned_results(const RollingJob& job) {
  const Index plane = job.window_slots() * job.panel.targets;
  if (job.panel.targets % kLanes != 0 || plane < kLeastAlignedPlane) return false;
  return plane >= kLeastUncached / (job.panel.regressors + 1);
}

TilePlan plan_tiles(const RollingJob& job, const KernelPlan& kernel) {
  TilePlan tiles;
  // A strip writes its results at equal steps, so the rows must lie in order.
  tiles.in_strips = suits_strips(job, kernel) && !job.timeline.grouping.order;
  tiles.reads_y_in_place = tiles.in_strips && has_rows_of_packs(job.panel.y);
  tiles.bypasses_cache = has_large_aligned_results(job);
  if (job.is_stream) {
    tiles.keeping = Keeping::kLeast;  // since all of its tiles stay in memory
    return tiles;
  }

  tiles.keeping = tiles.in_strips ? Keeping::kCheckpoints : Keeping::kInCache;
  tiles.shares_rotations = job.panel.shares_design();
  tiles.most_repaired = kMostRepaired;
  if (tiles.in_strips) {
    const double if_lean = kMostRepairedPerLeanRegressor * job.model.regressors;
    tiles.most_repaired = kernel.form == Form::kLean ? if_lean : kMostRepairedInStrips;
  }
  tiles.general_takes_whole_tile = tiles.in_strips && tiles.shares_rotations;
  tiles.copies_one_pack = tiles.reads_y_in_place && tiles.shares_rotations;
  // A strip checks only the rows that enter its windows, and not the next one.
  tiles.checks_y_in_strips =
      kStripsCheckY && tiles.copies_one_pack && job.forecast.kind != Forecast::kNextTime;

  tiles.widest = kWidestTile;
  if (job.model.reads_windows()) tiles.widest = kWidestRereadTile;
  if (tiles.copies_one_pack && job.timeline.window <= kFoldRows) tiles.widest = kWidestUncopiedTile;
  return tiles;
}

// A group that is too long to be one strand among others.
Index least_stretched_rows(const RollingJob& job) {
  if (!job.timeline.expands() || job.model.reads_windows())
    return StrandPlan().least_stretched_rows;
  return std::max(2 * job.model.stretch_rows(0),
                  job.panel.rows * job.panel.targets / kFewestWholeStrands);
}

StrandPlan plan_strands(const RollingJob& job, const KernelPlan& kernel) {
  const Timeline& timeline = job.timeline;
  const Index planes = total_planes(job.window_fields(), job.model.regressors, job.model.intercept);
  const Index row_bytes = std::max<Index>(1, planes) * Index(sizeof(Lanes));
  // Even a window with too few rows has a count, and is the source of a forecast.
  const bool predicts =
      job.forecast.kind == Forecast::kNextTime || job.forecast.kind == Forecast::kUnevenGap;
  const bool solves_all = predicts || job.model.wants(kNobs);
  const Index least_rows = Index(min(job.model.min_obs, double(job.panel.rows) + 1));
  const bool in_strips = suits_strips(job, kernel);
  return {.in_strips = in_strips,
          .writes_in_order = timeline.keeps_all && !timeline.grouping.order &&
                             job.forecast.kind != Forecast::kNextTime,
          .rows_per_load = std::clamp(kStagedBytes / row_bytes, kFewestStagedRows,
                                      in_strips ? kMostStagedRows : kMostSteppedRows),
          .unsolved_rows = solves_all ? 0 : least_rows - 1,
          .least_stretched_rows = least_stretched_rows(job)};
}

bool suits_quick_fit(const Model& model) {
  if (model.reads_residuals()) return false;
  if (const Restrictions* const restrictions = model.restrictions_of(0)) {
    if (restrictions->has_bounds() || (model.fields & fields_with(kByCov))) return false;
  }
  const bool moves_intercept = model.x_origin != 0 && model.with_statistics;
  return !moves_intercept && !model.wants(kCoefCov, kConditionNumber);
}

Form narrowest_form(const Model& model) {
  const bool needs_only_coefficients = !model.with_statistics && !model.with_sse;
  if (model.has_relevance())
    return needs_only_coefficients && !model.restrictions ? Form::kWithRelevance : Form::kAny;
  if (needs_only_coefficients && model.intercept && !model.with_weights)
    return model.restrictions ? Form::kLeanRestricted : Form::kLean;
  return model.restrictions ? Form::kAny : Form::kPlain;
}

// A tile reads well from anywhere if its rows are packs, if its columns stay in cache, or if it
// only goes backwards.
bool gains_from_moving(const RollingCall& call) {
  const Grouping& grouping = call.timeline.grouping;
  if (grouping.is_in_order()) return false;
  if (call.panel.targets < kFewestTileTargets) return true;
  if (call.panel.targets > kMostMovedTargets) return false;
  return grouping.groups() > 1 && call.panel.rows > kMostCachedRows &&
         !has_rows_of_packs(call.panel.y);
}

// Whether to solve the windows that no row shows too, rather than keep a list of the others.
bool suits_all_windows(const RollingCall& call, const GapSurvey& survey) {
  const Model model(call.options, call.panel.regressors, call.timeline.halflife,
                    call.timeline.window, call.fields, bool(call.panel.weights));
  if (model.wants(kFitted, kResid)) return false;
  const bool is_slow = model.reads_windows() || model.method != Method::kAuto;
  return !is_slow && double(survey.sources) >= kLeastShareOfSources * double(call.panel.rows);
}

}  // namespace

RowPlan plan_rows(const RollingCall& call, const GapSurvey& survey) {
  const Timeline& timeline = call.timeline;
  RowPlan plan{.moves_rows = gains_from_moving(call)};
  if (!timeline.sources) return plan;

  const bool slots_are_positions =
      timeline.keeps_all && (plan.moves_rows || timeline.grouping.is_in_order());
  if (slots_are_positions && survey.shift > 0) {
    plan.gap = GapRoute::kShift;
    plan.shift = survey.shift;
  } else if (slots_are_positions && suits_all_windows(call, survey)) {
    plan.gap = GapRoute::kAllWindows;
  } else {
    plan.gap = GapRoute::kSourcesOnly;
  }
  return plan;
}

KernelPlan plan_kernel(const Model& model) {
  KernelPlan kernel;
  kernel.is_unrolled = model.regressors > 0 && model.regressors <= kMostUnrolled;
  kernel.is_quick = kernel.is_unrolled && suits_quick_fit(model);
  const Form form = narrowest_form(model);
  if (kernel.is_unrolled && is_built(form, model.regressors)) kernel.form = form;
  kernel.is_centring = model.seeks_constant();
  return kernel;
}

Plan make_plan(const RollingJob& job) {
  Plan plan;
  plan.sweep = choose_sweep(job);
  if (plan.sweep == Sweep::kRefits) return plan;

  plan.windows = choose_windows(job.model);
  plan.forecast = choose_forecast(job);
  plan.kernel = plan_kernel(job.model);
  plan.screens_spikes = !(job.is_stream && job.timeline.expands());
  if (plan.sweep == Sweep::kTiles) plan.tiles = plan_tiles(job, plan.kernel);
  if (plan.sweep == Sweep::kStrands || plan.tiles.shares_rotations)
    plan.strands = plan_strands(job, plan.kernel);
  return plan;
}

}  // namespace lw
