#include "rolling/stream.hpp"

#include "rolling/tile_sweep.hpp"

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
    tile.queue.use(*kernel_);
    const Index window = stream_.window_, end = job_.panel.rows;
    bool has_window = stream_.started_;
    for (Index begin = first; begin < end; begin += kRowsPerLoad) {
      const Index count = std::min(kRowsPerLoad, end - begin);
      rows_.select(begin, tile.target, tile.targets);
      const Rows rows = rows_.head_rows(begin, count);
      for (Index i = 0; i < count; ++i, has_window = true) {
        const Index position = begin + i;
        const Index offset = (position - first) * job_.panel.targets + tile.target;
        Report report{
            .outputs = &job_.outputs, .targets = tile.targets, .last = rows[i], .next = rows[i]};
        if (job_.outputs.wants(kResidOos) && has_window) {
          report.next_offset = offset;
          solve(tile, position - 1, report);
          report.next_offset = kNowhere;
        } else if (job_.outputs.wants(kResidOos)) {
          std::fill_n(job_.outputs.plane(kResidOos) + offset, tile.targets, kNaN);
        }
        if (window > 0 ? position % window == 0 : !has_window) {
          rows_.select(position, tile.target, tile.targets);
          tile.queue.begin(*kernel_, job_.model, packs_for(tile.targets), depth(position), rows_);
        }
        tile.queue.push(rows[i]);
        report.offset = offset;
        if (reports_) solve(tile, position, report);
      }
    }
  }

 private:
  Index depth(Index position) const {
    const Index window = stream_.window_;
    return window == 0 || position < window ? 0 : window - 1 - position % window;
  }

  void solve(Tile& tile, Index position, const Report& report) {
    const Index window = stream_.window_;
    rows_.select(window == 0 ? 0 : position - position % window, tile.target, tile.targets);
    tile.queue.solve(depth(position), rows_, report);
  }

  const Stream& stream_;
  const RollingJob& job_;
  bool reports_;
  std::unique_ptr<Kernel> kernel_;
  TileRows rows_;
};

Stream::Stream(const Model& model, Index window, Index targets)
    : model_(model), window_(window), targets_(targets) {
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
  move(history, window_ == 0 ? 0 : last - last % window_, nullptr, threads);
}

}  // namespace lw
