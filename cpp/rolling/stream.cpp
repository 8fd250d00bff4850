#include "rolling/stream.hpp"

#include "rolling/tile_sweep.hpp"
#include "support/underflow.hpp"

namespace lw {
namespace {

constexpr Index kRowsPerLoad = 32;

}  // namespace

// One thread's means of advancing tiles: the same steps as TileSweep's, but able to resume.
class Stream::Mover {
 public:
  Mover(const Stream& stream, const RollingJob& job, bool reports)
      : stream_(stream),
        job_(job),
        reports_(reports),
        kernel_(make_general_kernel(job.model)),
        rows_(job) {}

  void move(Tile& tile, Index first) {
    tile.queue.use(*kernel_, job_.model);
    const Index window = job_.model.window, end = job_.panel.rows, targets = job_.panel.targets;
    const bool looks_ahead = job_.outputs.wants(kResidOos);
    const auto offset = [&](Index position) { return (position - first) * targets + tile.target; };
    Report report{.outputs = &job_.outputs, .targets = tile.targets};

    for (Index begin = first, count = 0; begin < end; begin += count) {
      count = std::min(kRowsPerLoad, end - begin);
      if (window > 0) count = std::min(count, window - begin % window);
      select(tile, begin);
      const Rows rows = rows_.head(begin, std::min(count + looks_ahead, end - begin)).rows();
      if (looks_ahead && begin == first) find_first_resid_oos(tile, first, rows.first);
      if (window > 0 ? begin % window == 0 : begin == first && !stream_.started_)
        tile.queue.begin(*kernel_, job_.model, packs_for(tile.targets), depth(begin), rows_);
      tile.queue.sweep(
          rows, count, rows_, report, reports_ && !looks_ahead ? targets : 0,
          [&](Index i) {
            const Index next = begin + i + 1;
            return Stop{reports_ ? offset(begin + i) : kNowhere,
                        looks_ahead && next < end ? offset(next) : kNowhere};
          },
          [&](Index i) { return same_depth(depth(begin + i)); });
    }
  }

 private:
  Index depth(Index position) const {
    const Index window = job_.model.window;
    return window == 0 || position < window ? 0 : window - 1 - position % window;
  }

  void select(const Tile& tile, Index position) {
    const Index window = job_.model.window;
    const Index edge = window == 0 ? 0 : position - position % window;
    rows_.select({edge, edge, edge, 0}, tile.target, tile.targets);
  }

  // From the last window of the call before.
  void find_first_resid_oos(Tile& tile, Index first, const Row& row) {
    if (!stream_.started_) {
      std::fill_n(job_.outputs.plane(kResidOos) + tile.target, tile.targets, kNaN);
      return;
    }
    select(tile, first - 1);
    tile.queue.solve(same_depth(depth(first - 1)), rows_,
                     {.outputs = &job_.outputs,
                      .targets = tile.targets,
                      .next = row,
                      .next_offset = tile.target});
    select(tile, first);
  }

  const Stream& stream_;
  const RollingJob& job_;
  bool reports_;
  std::unique_ptr<Kernel> kernel_;
  TileRows rows_;
};

Stream::Stream(const Model& model, Index targets) : model_(model), targets_(targets) {
  const auto kernel = make_general_kernel(model);
  const Index width = 4 * general_tile_width(*kernel);
  for (Index target = 0; target < targets; target += width) {
    // Every tile stays in memory, so none keeps a whole tail.
    tiles_.push_back({target, std::min(width, targets - target), WindowQueue(0, 0)});
  }
}

void Stream::move(const Panel& history, Index first, const Outputs* outputs, Threads threads) {
  if (first == history.rows) return;
  const RollingJob job{history, {}, model_, outputs ? *outputs : Outputs{}};
  const double columns = model_.regressors + 1;
  threads = threads.for_work(3.0 * (history.rows - first) * targets_ * columns * columns);
  parallel_for(tiles_.size(), threads, [&]() -> Worker {
    return [&, mover = std::make_shared<Mover>(*this, job, outputs != nullptr)](Index task) {
      const FlushToZero flushing(model_.has_relevance());
      mover->move(tiles_[task], first);
    };
  });
  started_ = true;
}

void Stream::advance(const Panel& history, Index first, const Outputs& outputs, Threads threads) {
  move(history, first, &outputs, threads);
}

void Stream::replay(const Panel& history, Threads threads) {
  const Index last = std::max<Index>(0, history.rows - 1);
  move(history, model_.window == 0 ? 0 : last - last % model_.window, nullptr, threads);
}

}  // namespace lw
