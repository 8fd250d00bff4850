// Sweeps with unrelated work in each lane: blocks of one long series, groups of a long table, or
// the few targets of a tile that have gaps.
#pragma once

#include "rolling/queue.hpp"
#include "rolling/rolling.hpp"

namespace lw {

class StrandSweep final : TailSource {
 public:
  // If it `repairs` the shared kernel's results, it need only write the windows that were wrongly
  // left as kTooFew.
  StrandSweep(const RollingJob& job, Kernel& general_kernel, bool repairs);

  // The work may wait for the lanes to fill, until `flush`.
  void add(const Segment& segment, Index target);
  void flush();

 private:
  Rows tail_rows(const Depths& skipped, Index count) override;
  void sweep_chunk(Index first_step, Index steps, Depths& depths);
  void scatter(Index first_step, Index steps);

  const RollingJob& job_;
  Kernel& kernel_;
  bool is_selective_;
  std::array<Segment, kLanes> segments_{};
  std::array<Index, kLanes> targets_{};
  int used_ = 0;
  RowBlock tail_, head_;
  WindowQueue queue_;
  // Results wait here, lane beside lane, to be copied out one lane at a time.
  Index chunk_rows_;
  Outputs staged_;
  Buffer staged_planes_;
  std::vector<std::int8_t> staged_status_;
  std::array<std::vector<Index>, kLanes> slots_;
};

}  // namespace lw
