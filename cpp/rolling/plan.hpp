// The route of a rolling call. It is chosen here alone, from shapes, layouts and options, before
// any value is read. docs/architecture.md says what each choice buys.
//
// Only Sweep::kRefits and WindowRoute change bits, so only options decide those.
#pragma once

#include "simd/lanes.hpp"

namespace lw {

struct GapSurvey;
struct Model;
struct RollingCall;
struct RollingJob;

// Kernels are unrolled for up to so many regressors. More cost more build time than they save.
inline constexpr int kMostUnrolled = LEASTWISE_MOST_UNROLLED;

// Whether strips have registers to spare for checking the range of y; see Report::y_sizes.
inline constexpr bool kStripsCheckY = kPacksInRegisters > 8;

// How rows get the results of their sources.
enum class GapRoute {
  kNone,
  kShift,        // each window writes its results a fixed number of rows further on
  kAllWindows,   // every window is solved, and each row copies the results of its source
  kSourcesOnly,  // the same, but only sources are solved, and they predict their rows
};

// What happens around the sweep. It decides the panel and the timeline that the sweep gets.
struct RowPlan {
  bool moves_rows = false;  // into the order of their positions, and the results back
  GapRoute gap = GapRoute::kNone;
  Index shift = 0;
};

RowPlan plan_rows(const RollingCall& call, const GapSurvey& survey);

// What lies in the lanes.
enum class Sweep {
  kTiles,    // neighbouring targets
  kStrands,  // unrelated segments, of any target and group
  kRefits,   // the rows of one window, which the solver of `ols` fits anew
};

// How a window gets its factor.
enum class WindowRoute {
  kMerge,     // its tail is merged with its head
  kTree,      // neighbouring windows share that merge; see WindowTree
  kRowsAnew,  // all of its rows are added, since no tail could serve two windows
};

// How a window meets the later rows that it predicts.
enum class ForecastRoute {
  kNone,
  kNextRow,     // the sweep has that row at hand
  kShiftedRow,  // the sweep loads a shifted row beside each of its own
  kManyRows,    // a Forecaster loads them, and solves the window again
};

// What is kept of the tails.
enum class Keeping {
  kInCache,      // as many as fit
  kLeast,        // as few as give each window a constant cost
  kCheckpoints,  // only one for each strip, from which the kernel finds the others, unless all fit
};

// The cases that an unrolled kernel has code of their own for.
enum class Form {
  kLean,            // only the coefficients, with an intercept and no weights; see Layout
  kLeanRestricted,  // the same under restrictions
  kWithRelevance,   // only the coefficients, under decay or window weights
  kPlain,           // neither relevance nor restrictions
  kAny,
};

// With many regressors, what the plain form leaves out costs too little to repay its build time.
constexpr bool is_built(Form form, int regressors) {
  constexpr int kMostInPlainForm = 3;
  return form != Form::kPlain || regressors <= kMostInPlainForm;
}

constexpr bool is_lean(Form form) { return form == Form::kLean || form == Form::kLeanRestricted; }

constexpr bool may_have_relevance(Form form) {
  return form == Form::kWithRelevance || form == Form::kAny;
}

struct KernelPlan {
  bool is_unrolled = false;  // for its number of regressors
  bool is_quick = false;     // QuickFit has all of the fields
  Form form = Form::kAny;
  bool is_centring = false;  // it keeps a second factor; see centring.cpp
};

struct TilePlan {
  bool in_strips = false;
  Keeping keeping = Keeping::kInCache;
  Index widest = 0;  // in targets

  // The shared kernel goes first, unless over `most_repaired` of a tile's targets have gaps.
  bool shares_rotations = false;
  double most_repaired = 0;
  bool general_takes_whole_tile = false;  // or else as much at a time as stays in cache

  bool reads_y_in_place = false;    // unless some of it is out of range
  bool copies_one_pack = false;     // of each row, however wide the tile is
  bool checks_y_in_strips = false;  // and not as it is loaded, where many targets have gaps
  bool bypasses_cache = false;      // with the results
};

// Also for the repairs of a tile.
struct StrandPlan {
  bool in_strips = false;
  bool writes_in_order = false;  // each position is reported, in the slot of that number
  Index rows_per_load = 0;
  // Without a tail, so many windows have too few rows and nothing else to report.
  Index unsolved_rows = 0;
  // An expanding window of at least so many rows has its stretches side by side in the lanes.
  Index least_stretched_rows = std::numeric_limits<Index>::max();
};

struct Plan {
  Sweep sweep = Sweep::kTiles;
  WindowRoute windows = WindowRoute::kMerge;
  ForecastRoute forecast = ForecastRoute::kNone;
  KernelPlan kernel;
  TilePlan tiles;
  StrandPlan strands;
  // Whether loads screen the rows for spikes. An expanding stream follows its peaks instead.
  bool screens_spikes = true;
};

Plan make_plan(const RollingJob& job);

// The part of that which depends on the model alone.
KernelPlan plan_kernel(const Model& model);

}  // namespace lw
