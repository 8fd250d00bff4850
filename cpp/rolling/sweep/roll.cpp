#include "rolling/sweep/roll.hpp"

#include "rolling/kernel/kernels.hpp"
#include "rolling/sweep/refit.hpp"
#include "rolling/sweep/strand_order.hpp"
#include "rolling/sweep/stretch_sweep.hpp"
#include "rolling/sweep/tile_sweep.hpp"
#include "simd/underflow.hpp"

namespace lw {
namespace {

// So that a thread which is held up leaves its work to the others.
constexpr Index kStrandTasksPerThread = 8;
// With fewer tasks than this, their number must be a multiple of the threads'.
constexpr Index kTileTasksPerThread = 4;
// A run is long enough for most blocks to be read once, and short enough for the pages that its
// first tile faults in to stay in cache.
constexpr Index kRowsPerRun = 1024;

Index divide_up(Index total, Index parts) { return (total + parts - 1) / parts; }

void roll_strands(const RollingJob& job, const Plan& plan, Threads threads) {
  if (sweep_stretches(job, plan, threads) == job.panel.rows) return;
  const Index tasks = threads.count == 1 ? 1 : threads.count * kStrandTasksPerThread;
  const std::vector<SegmentRun> runs = job.timeline.runs(job.panel.rows / tasks, kLanes);
  parallel_for(std::ssize(runs), threads, [&] {
    const std::shared_ptr<Kernel> kernel = make_general_kernel(job.model, plan.kernel);
    const auto sweep = std::make_shared<StrandOrder>(job, plan, *kernel);
    return [&, kernel, sweep](Index task) {
      const FlushToZero flushing(job.model.has_relevance());
      sweep->run(runs[task]);
    };
  });
}

// In whole packs, and so that the threads get equal shares.
Index tile_width(Index targets, Index widest, Index runs, int threads) {
  Index tiles = divide_up(targets, widest);
  while (runs * tiles < kTileTasksPerThread * threads && runs * tiles % threads != 0) ++tiles;
  return divide_up(packs_for(targets), tiles) * kLanes;
}

void roll_tiles(const RollingJob& job, const Plan& plan, Threads threads) {
  const Index targets = job.panel.targets;
  const std::vector<SegmentRun> runs = job.timeline.runs(kRowsPerRun, 1);
  const Index width = tile_width(targets, plan.tiles.widest, std::ssize(runs), threads.count);
  const Index tiles = divide_up(targets, width);
  parallel_for(std::ssize(runs) * tiles, threads, [&] {
    const auto sweep = std::make_shared<TileSweep>(job, plan);
    return [&, sweep](Index task) {
      const FlushToZero flushing(job.model.has_relevance());
      const SegmentRun& run = runs[task / tiles];
      const Index target = task % tiles * width;
      for (Segment segment = run.first; segment.edge < run.end;
           segment = job.timeline.next(segment))
        sweep->run(segment, target, std::min(width, targets - target));
    };
  });
}

// Rough cost, for choosing threads.
double nanoseconds_to_roll(const RollingJob& job, const Plan& plan) {
  const Panel& panel = job.panel;
  if (plan.sweep != Sweep::kRefits) return nanoseconds_to_sweep(panel, job.timeline);

  const Index window = job.timeline.window;
  const Index rows = window > 0 ? std::min(window, panel.rows) : panel.rows;
  const double fits = double(job.window_slots()) * double(panel.targets);
  return fits * ols::nanoseconds_to_fit(double(rows), panel.regressors);
}

}  // namespace

void roll(const RollingJob& job, const Plan& plan, Threads threads) {
  if (job.panel.rows == 0 || job.panel.targets == 0) return;
  fill_first_resid_oos(job);
  threads = threads.for_work(nanoseconds_to_roll(job, plan));
  switch (plan.sweep) {
    case Sweep::kTiles:
      return roll_tiles(job, plan, threads);
    case Sweep::kStrands:
      return roll_strands(job, plan, threads);
    case Sweep::kRefits:
      return refit(job, threads);
  }
}

}  // namespace lw
