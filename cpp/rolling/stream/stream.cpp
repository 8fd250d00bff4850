#include "rolling/stream/stream.hpp"

#include "rolling/kernel/kernels.hpp"
#include "rolling/sweep/spikes.hpp"
#include "rolling/sweep/tile_walk.hpp"
#include "simd/underflow.hpp"

namespace lw {
namespace {

constexpr Index kRowsPerLoad = 32;
// A stream's tile takes one row at a time, so its state need not stay in the nearest cache.
constexpr Index kGeneralTilesPerTile = 4;
// Each row is added to a head, and twice to the tails.
constexpr double kAddsPerRow = 3;
// An update that reads more numbers than this is slow.
constexpr double kMostQuickNumbers = 500'000;

}  // namespace

// What one thread needs to advance tiles.
struct Stream::Sweeper {
  Sweeper(const RollingJob& job, const Plan& plan)
      : kernel(make_general_kernel(job.model, plan.kernel)), walk(job, plan) {}

  std::unique_ptr<Kernel> kernel;
  TileWalk walk;
};

Stream::Stream(const Panel& panel, const Timeline& timeline, const Options& options,
               FieldSet fields)
    : job_(panel, timeline, options, fields), targets_(panel.targets) {
  job_.is_stream = true;
  job_.model.with_weights = true;  // since any later row may have one
  job_.model.with_sse = true;      // so that a saved head has the same fields whatever is reported
  job_.timeline.grouping = {nullptr, edges_};
  plan_ = make_plan(job_);
  sweeper_ = std::make_unique<Sweeper>(job_, plan_);
  const Index width = kGeneralTilesPerTile * general_tile_width(*sweeper_->kernel);
  for (Index target = 0; target < targets_; target += width)
    tiles_.push_back({target, std::min(width, targets_ - target), {model_, plan_.windows}, {}});
  if (timeline.expands()) peaks_.resize(packs_for(targets_) * (model_.regressors + 1));
}

Stream::~Stream() = default;

double Stream::nanoseconds_to_take(Index rows) const {
  const double columns = model_.regressors + 1;
  return kAddsPerRow * double(rows) * double(targets_) * columns * columns;
}

bool Stream::suits_quick_update(const History& history) {
  use(history);
  const Timeline& timeline = job_.timeline;
  const Index row = history.panel.rows - 1;
  if (model_.wants(kResidOos)) {
    if (timeline.clock && timeline.window_start(row, 0) == row) return false;
    if (timeline.decay_clock && timeline.decay_ticks(row - 1, row) > model_.longest_idle())
      return false;
  }

  const double numbers = double(targets_) * model_.regressors * model_.regressors;
  if (numbers > kMostQuickNumbers) return false;
  if (timeline.expands() || double(row) * numbers <= kMostQuickNumbers) return true;
  // A block's first row reads its whole window.
  if (timeline.segment_at(row - head_rows_, 0).end > row) return true;
  return double(row - timeline.window_start(row, 0)) * numbers <= kMostQuickNumbers;
}

void Stream::use(const History& history) {
  job_.panel = history.panel;
  job_.timeline.clock = history.clock;
  job_.timeline.decay_clock = history.decay_clock;
  edges_[1] = history.panel.rows;
}

// `segment` holds the row before `first`, or else starts there.
void Stream::move_tile(Sweeper& sweeper, Tile& tile, Segment segment, Index first) {
  const FlushToZero flushing(model_.has_relevance());
  const Timeline& timeline = job_.timeline;
  TileWalk& walk = sweeper.walk;
  tile.queue.use(*sweeper.kernel);
  walk.forget();
  walk.use(tile.screen);
  walk.select(segment, tile.target, tile.targets, kRowsPerLoad);
  // The last window of the call before has only now met the rows that it predicts.
  if (started_ && job_.forecast.kind == Forecast::kNextTime) {
    walk.forecast(tile.queue, first - 1);
    walk.mend_spikes(first - 1, first);
  }
  for (Index begin = first; begin < job_.panel.rows; begin = segment.end) {
    if (begin == segment.end) {
      segment = timeline.next(segment);
      walk.select(segment, tile.target, tile.targets, kRowsPerLoad);
    }
    const bool starts_block = timeline.expands() ? !started_ : begin == segment.edge;
    if (starts_block) walk.begin(tile.queue, *sweeper.kernel, begin);
    walk.walk(tile.queue, begin);
    walk.mend_spikes(begin, segment.end);
  }
  if (!plan_.screens_spikes)
    follow_spikes(job_, first, tile.target, tile.target + tile.targets, peaks_.data());
}

void Stream::move(Index first, Threads threads) {
  const Timeline& timeline = job_.timeline;
  const Index end = job_.panel.rows;
  if (first == end) return;
  plan_ = make_plan(job_);
  Segment segment = timeline.segment_at(timeline.expands() ? 0 : first - head_rows_, 0);
  threads = threads.for_work(nanoseconds_to_take(end - first));
  parallel_for(std::ssize(tiles_), threads, [&] {
    const auto own = threads.count > 1 ? std::make_shared<Sweeper>(job_, plan_) : nullptr;
    return
        [&, own](Index task) { move_tile(own ? *own : *sweeper_, tiles_[task], segment, first); };
  });
  while (segment.end < end) segment = timeline.next(segment);
  head_rows_ = end - segment.edge;
  started_ = true;
}

void Stream::advance(const History& history, Index first, const Outputs& outputs, Threads threads) {
  use(history);
  job_.forecast.kind = model_.forecast;  // which `replay` sets aside
  job_.write_to(outputs);
  // Rows that share a time arrive in one call.
  const Index *const times = history.times, end = history.panel.rows;
  const bool has_ties = times && first < end && times[first] != kUntimed &&
                        std::adjacent_find(times + first, times + end) != times + end;
  job_.timeline.times = has_ties ? times : nullptr;
  job_.timeline.keeps_all = true;
  job_.timeline.skipped_rows = first;
  assert(started_ || first == 0);
  if (!started_) fill_first_resid_oos(job_);
  move(first, threads);
}

void Stream::replay(const History& history, Index first, Threads threads) {
  use(history);
  job_.forecast = {};
  job_.write_to({});
  job_.timeline.keeps_all = false;
  const Timeline& timeline = job_.timeline;
  if (!timeline.expands() && history.panel.rows > 0) {
    Segment last = timeline.segment_at(0, 0);
    while (last.end < history.panel.rows) last = timeline.next(last);
    first = last.edge;
  }
  move(first, threads);
}

}  // namespace lw
