#include "rolling/stream.hpp"

#include "rolling/tile_sweep.hpp"
#include "support/underflow.hpp"

namespace lw {
namespace {

constexpr Index kRowsPerLoad = 32;
constexpr Index kUntimed = std::numeric_limits<Index>::min();  // the time of a row that has none

}  // namespace

// One thread's means of advancing tiles: the same steps as TileSweep's, but able to resume.
class Stream::Mover {
 public:
  explicit Mover(const Stream& stream)
      : stream_(stream),
        job_(stream.job_),
        kernel_(make_general_kernel(job_.model)),
        rows_(job_),
        next_time_(job_) {}

  // `segment` holds the row before `first`, or else starts there.
  void move(Tile& tile, Segment segment, Index first) {
    const FlushToZero flushing(job_.model.has_relevance());
    const Timeline& timeline = job_.timeline;
    const Index end = job_.panel.rows, targets = job_.panel.targets;
    const bool reports = job_.outputs.status, looks_ahead = job_.predicts_next_row();
    const auto offset = [&](Index position) { return (position - first) * targets + tile.target; };
    const Report report{.outputs = &job_.outputs, .targets = tile.targets};
    tile.queue.use(*kernel_, job_.model);
    rows_.forget();
    rows_.select(segment, tile.target, tile.targets);
    if (job_.outputs.wants(kResidOos)) find_first_resid_oos(tile, segment, first);

    for (Index begin = first, count = 0; begin < end; begin += count) {
      if (begin == segment.end)
        rows_.select(segment = timeline.next(segment), tile.target, tile.targets);
      count = std::min(kRowsPerLoad, segment.end - begin);
      const Rows rows = rows_.head(begin, std::min(count + looks_ahead, end - begin)).rows();
      Index depth = depth_at(segment, begin);
      if (timeline.expands() ? begin == first && !stream_.started_ : begin == segment.edge)
        tile.queue.begin(*kernel_, job_.model, packs_for(tile.targets), depth, rows_);
      const auto depths_at = [&](Index i) {
        return same_depth(depth = timeline.depth(segment, begin + i, depth));
      };
      tile.queue.sweep(
          rows, count, rows_, report, reports && job_.slides() ? targets : 0,
          [&](Index i) {
            const Index next = begin + i + 1;
            return Stop{reports ? offset(begin + i) : kNowhere,
                        looks_ahead && next < end ? offset(next) : kNowhere};
          },
          depths_at,
          [&](Index i) {
            if (job_.predicts_next_time()) predict_next_time(tile, depths_at(i), begin + i, first);
          });
    }
  }

 private:
  Index depth_at(const Segment& segment, Index position) const {
    return std::max<Index>(0, segment.edge - job_.timeline.window_start(position, 0));
  }

  void predict_next_time(Tile& tile, const Depths& depths, Index position, Index first) {
    next_time_.predict(tile.queue, depths, rows_, position, job_.panel.rows, tile.target,
                       tile.targets, first);
  }

  // From the last window of the call before.
  void find_first_resid_oos(Tile& tile, const Segment& segment, Index first) {
    if (stream_.started_)
      return predict_next_time(tile, same_depth(depth_at(segment, first - 1)), first - 1, first);
    for (Index i = 0, count = job_.timeline.time_end(first, job_.panel.rows) - first; i < count;
         ++i) {
      std::fill_n(job_.outputs.plane(kResidOos) + i * job_.panel.targets + tile.target,
                  tile.targets, kNaN);
    }
  }

  const Stream& stream_;
  const RollingJob& job_;
  std::unique_ptr<Kernel> kernel_;
  TileRows rows_;
  NextTime next_time_;
};

Stream::Stream(const Model& model, const Timeline& timeline, Index targets)
    : job_{{}, timeline, model, {}}, targets_(targets) {
  job_.timeline.grouping = {nullptr, edges_};
  mover_ = std::make_unique<Mover>(*this);
  const auto kernel = make_general_kernel(model);
  const Index width = 4 * general_tile_width(*kernel);
  for (Index target = 0; target < targets; target += width) {
    // Every tile stays in memory, so none keeps a whole tail.
    tiles_.push_back({target, std::min(width, targets - target), WindowQueue(0, 0)});
  }
}

Stream::~Stream() = default;

void Stream::use(const History& history) {
  job_.panel = history.panel;
  job_.timeline.clock = history.clock;
  job_.timeline.decay_clock = history.decay_clock;
  edges_[1] = history.panel.rows;
}

void Stream::move(Index first, Threads threads) {
  const Timeline& timeline = job_.timeline;
  const Index end = job_.panel.rows;
  if (first == end) return;
  Segment segment = timeline.segment_at(timeline.expands() ? 0 : first - head_rows_, 0);
  const double columns = model_.regressors + 1;
  threads = threads.for_work(3.0 * (end - first) * targets_ * columns * columns);
  parallel_for(tiles_.size(), threads, [&]() -> Worker {
    const auto own = threads.count > 1 ? std::make_shared<Mover>(*this) : nullptr;
    return [&, own](Index task) { (own ? *own : *mover_).move(tiles_[task], segment, first); };
  });
  while (segment.end < end) segment = timeline.next(segment);
  head_rows_ = end - segment.edge;
  started_ = true;
}

void Stream::advance(const History& history, Index first, const Outputs& outputs, Threads threads) {
  use(history);
  job_.outputs = outputs;
  // Rows that share a time arrive in one call.
  const Index *const times = history.times, end = history.panel.rows;
  const bool has_ties = times && first < end && times[first] != kUntimed &&
                        std::adjacent_find(times + first, times + end) != times + end;
  job_.timeline.times = has_ties ? times : nullptr;
  move(first, threads);
}

void Stream::replay(const History& history, Index first, Threads threads) {
  use(history);
  job_.outputs = {};
  const Timeline& timeline = job_.timeline;
  if (!timeline.expands() && history.panel.rows > 0) {
    Segment last = timeline.segment_at(0, 0);
    while (last.end < history.panel.rows) last = timeline.next(last);
    first = last.edge;
  }
  move(first, threads);
}

}  // namespace lw
