// Fits one tile in one segment. The shared kernel, which is faster, does the targets without gaps.
// The general one then *repairs* the others, or does all.
#pragma once

#include <optional>

#include "rolling/sweep/strand_sweep.hpp"
#include "rolling/sweep/tile_walk.hpp"

namespace lw {

class TileSweep {
 public:
  TileSweep(const RollingJob& job, const Plan& plan);

  void run(const Segment& segment, Index target, Index targets);

 private:
  void select(const Segment& segment, Index target, Index targets);
  bool sweep(Kernel& kernel, const Segment& segment);
  bool starts_with_many_gaps(const Segment& segment, Index target, Index targets);
  bool sort_targets(const Segment& segment, Index targets);
  void narrow_repairs(const Segment& segment, Index target);
  void repair(const Segment& segment, Index target);

  const RollingJob& job_;
  const TilePlan& plan_;
  std::unique_ptr<Kernel> general_, shared_;
  TileWalk walk_;
  LoadedRows sample_;
  bool expects_y_in_range_;  // until a segment shows otherwise
  WindowQueue queue_;
  std::optional<StrandSweep> repairs_;  // after the shared kernel
  // For each target: its gaps among the rows that were tallied, and at most how many rows of the
  // head it can use.
  std::vector<Lanes> gaps_, usable_head_;
  Index rows_per_load_ = 0, tallied_rows_ = 0;
  std::vector<StrandSweep::Task> tasks_;
  std::vector<Index> gapped_, slots_;
};

}  // namespace lw
