// The edges of each choice of the plan. tests/rolling/test_plan.py has the routes of whole calls.
#include "rolling/plan.hpp"

#include <doctest/doctest.h>

#include "rolling/job.hpp"

namespace lw {
namespace {

constexpr FieldSet kCoefficients = only_fields(kAlpha, kBeta);
constexpr Index kDouble = sizeof(double);

// Targets side by side, on shared regressors. It has no data, which a plan must never read.
RollingJob wide_job(Index targets = 64, int regressors = 1, FieldSet fields = kCoefficients,
                    const Forecast& gap = {}) {
  Panel panel;
  panel.y = {.stride = {targets * kDouble, kDouble}};
  panel.rows = 1000;
  panel.targets = targets;
  panel.regressors = regressors;
  Timeline timeline;
  timeline.window = 100;
  return {panel, timeline, Options(), fields, gap};
}

TEST_CASE("targets take the lanes once they nearly fill them") {
  CHECK(make_plan(wide_job(kLanes - 3)).sweep == Sweep::kStrands);
  CHECK(make_plan(wide_job(kLanes - 2)).sweep == Sweep::kTiles);
}

TEST_CASE("window weights too light for squares are refitted") {
  RollingJob job = wide_job();
  job.model.least_window_weight = 1e-99;
  CHECK(make_plan(job).sweep == Sweep::kTiles);
  job.model.least_window_weight = 1e-101;
  CHECK(make_plan(job).sweep == Sweep::kRefits);
}

TEST_CASE("the tree needs seven regressors, one stretch and no decay") {
  CHECK(make_plan(wide_job(64, 6)).windows == WindowRoute::kMerge);
  RollingJob job = wide_job(64, 7);
  job.model.window = kFoldRows;
  CHECK(make_plan(job).windows == WindowRoute::kTree);
  SUBCASE("a second stretch") { job.model.window = kFoldRows + 1; }
  SUBCASE("a window that expands") { job.model.window = 0; }
  SUBCASE("decay") { job.model.halflife = 10; }
  CHECK(make_plan(job).windows == WindowRoute::kMerge);
}

TEST_CASE("what changes bits depends on neither the targets nor the caller") {
  for (const int regressors : {0, 1, 6, 7, 30}) {
    RollingJob job = wide_job(1, regressors);
    const WindowRoute of_one_series = make_plan(job).windows;
    CHECK(make_plan(wide_job(500, regressors)).windows == of_one_series);
    job.is_stream = true;
    CHECK(make_plan(job).windows == of_one_series);
  }
}

TEST_CASE("kernels are unrolled from one regressor to the build's limit") {
  CHECK_FALSE(plan_kernel(wide_job(64, 0).model).is_unrolled);
  CHECK(plan_kernel(wide_job(64, kMostUnrolled).model).is_unrolled);
  CHECK_FALSE(plan_kernel(wide_job(64, kMostUnrolled + 1).model).is_unrolled);
}

TEST_CASE("y is read in place only as rows of whole, aligned doubles") {
  RollingJob job = wide_job();
  CHECK(make_plan(job).tiles.reads_y_in_place);
  SUBCASE("float32") { job.panel.y.single = true; }
  SUBCASE("every other column") { job.panel.y.stride[1] = 2 * kDouble; }
  SUBCASE("rows in reverse") { job.panel.y.stride[0] *= -1; }
  SUBCASE("rows of a packed record") { job.panel.y.stride[0] += 1; }
  SUBCASE("rows shorter than a pack") { job.panel.y.stride[0] = (kLanes - 1) * kDouble; }
  CHECK_FALSE(make_plan(job).tiles.reads_y_in_place);
}

TEST_CASE("only large results in whole packs bypass the cache") {
  CHECK(make_plan(wide_job(2048)).tiles.bypasses_cache);
  CHECK_FALSE(make_plan(wide_job(2047)).tiles.bypasses_cache);
  CHECK_FALSE(make_plan(wide_job(1024)).tiles.bypasses_cache);
}

TEST_CASE("a stream has tiles that keep little, and follows its spikes if it expands") {
  RollingJob job = wide_job(1);
  job.is_stream = true;
  const Plan plan = make_plan(job);
  CHECK(plan.sweep == Sweep::kTiles);
  CHECK(plan.tiles.in_strips);
  CHECK(plan.tiles.keeping == Keeping::kLeast);
  CHECK(plan.screens_spikes);
  job.timeline.window = 0;
  CHECK_FALSE(make_plan(job).screens_spikes);
}

TEST_CASE("a gap takes a route only if its predictions are wanted") {
  const FieldSet with_fitted = kCoefficients | only_field(kFitted);
  const Forecast even{.kind = Forecast::kEvenGap};
  const Forecast uneven{.kind = Forecast::kUnevenGap};
  RollingJob job = wide_job();
  job.forecast = even;
  CHECK(make_plan(job).forecast == ForecastRoute::kNone);
  job.model.fields = with_fitted;
  CHECK(make_plan(job).forecast == ForecastRoute::kShiftedRow);
  CHECK(make_plan(wide_job(64, 1, kCoefficients, uneven)).forecast == ForecastRoute::kNone);
  CHECK(make_plan(wide_job(64, 1, with_fitted, uneven)).forecast == ForecastRoute::kManyRows);
}

}  // namespace
}  // namespace lw
