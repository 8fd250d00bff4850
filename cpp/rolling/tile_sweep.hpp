// Sweeps with neighbouring targets in the lanes, all at the same row.
#pragma once

#include "rolling/strand_sweep.hpp"

namespace lw {

// The rows of a tile, about the edge of a block.
class TileRows final : public RowSource {
 public:
  explicit TileRows(const RollingJob& job)
      : panel_(job.panel), cache_(job.panel, job.timeline, job.model) {}

  void select(const Segment& segment, Index target, Index targets) {
    segment_ = segment, target_ = target, targets_ = targets;
  }
  void forget() { cache_.forget(); }
  auto head(Index begin, Index rows) { return cache_.head(area(begin, rows)); }
  auto other(Index begin, Index rows) { return cache_.other(area(begin, rows)); }
  Rows rows(const Depths& starts, Index count) override {
    return other(segment_.edge - starts[0], count).rows();
  }
  Rows window_rows(Index start, Index count) override {
    return cache_
        .window(area(segment_.edge - start, count),
                area(segment_.tail, segment_.end - segment_.tail),
                bytes_of_row(panel_, packs_for(targets_)))
        .rows();
  }

 private:
  Rectangle area(Index begin, Index rows) const { return {begin, rows, target_, targets_}; }

  const Panel& panel_;
  RowCache<Rectangle> cache_;
  Segment segment_{};
  Index target_ = 0, targets_ = 0;
};

// How many targets the general kernel advances together: few enough for a state to stay in cache.
Index general_tile_width(const Kernel& kernel);

class TileSweep {
 public:
  explicit TileSweep(const RollingJob& job);

  void run(const Segment& segment, Index target, Index targets);

 private:
  bool is_swept_in_runs() const;
  Index general_width() const;
  bool sort_targets(const Segment& segment, Index targets);
  void repair(const Segment& segment, Index target);
  void sweep(Kernel& kernel, const Segment& segment, Index target, Index targets,
             const Lanes* gaps);

  const RollingJob& job_;
  std::unique_ptr<Kernel> general_, shared_;
  TileRows rows_;
  // A shared design makes a tail cheaper to find twice than to fetch from beyond the cache.
  WindowQueue general_queue_, shared_queue_{1 << 19};
  StrandSweep repairs_;
  NextTime next_time_;
  // For each target: its gaps among the rows that were tallied, and at most how many rows of the
  // head it can use.
  std::vector<Lanes> gaps_, usable_head_;
  Index tallied_rows_ = 0;
  std::vector<StrandSweep::Task> tasks_;
  std::vector<Index> gapped_, slots_;
};

}  // namespace lw
