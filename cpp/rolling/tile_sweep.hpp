// Sweeps with neighbouring targets in the lanes, all at the same row.
#pragma once

#include "rolling/strand_sweep.hpp"

namespace lw {

// The rows of a tile. The last two blocks loaded are kept, so a head serves again as the next tail.
class TileRows final : public TailSource {
 public:
  explicit TileRows(const RollingJob& job)
      : blocks_{{job.panel, job.timeline, job.model}, {job.panel, job.timeline, job.model}} {}

  void select(Index edge, Index target, Index targets) { tile_ = {edge, 0, target, targets}; }
  // The head's block stays valid while tails are read.
  const RowBlock& head_block(Index begin, Index rows);
  const RowBlock& tail_block(Index begin, Index rows);
  Rows head_rows(Index begin, Index rows) { return view(head_block(begin, rows), begin); }
  Rows tail_rows(const Depths& skipped, Index count) override;

 private:
  Rectangle area(Index begin, Index rows) const {
    return {begin, rows, tile_.target, tile_.targets};
  }
  Rows view(const RowBlock& block, Index begin) const;

  RowBlock blocks_[2];
  int head_ = 0;
  Rectangle tile_;
};

// How many targets the general kernel advances together: few enough for a state to stay in cache.
Index general_tile_width(const Kernel& kernel);

class TileSweep {
 public:
  explicit TileSweep(const RollingJob& job);

  void run(const Segment& segment, Index target, Index targets);

 private:
  bool is_swept_in_runs() const;
  bool sort_targets(const Segment& segment, Index targets);
  void sweep(Kernel& kernel, const Segment& segment, Index target, Index targets,
             const Lanes* gaps);

  const RollingJob& job_;
  std::unique_ptr<Kernel> general_, shared_;
  TileRows rows_;
  WindowQueue queue_;
  StrandSweep repairs_;
  std::vector<Lanes> gaps_;
  std::vector<Index> gapped_, slots_;
};

}  // namespace lw
