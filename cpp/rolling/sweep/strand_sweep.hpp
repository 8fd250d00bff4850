// Sweeps with unrelated work, a *strand*, in each SIMD lane: segments of one long series, groups of
// a long table, or the few targets of a tile that have gaps.
#pragma once

#include "rolling/solve/staged_outputs.hpp"
#include "rolling/sweep/forecaster.hpp"
#include "rolling/sweep/row_loop.hpp"

namespace lw {

class StrandSweep final : public RowSource {
 public:
  StrandSweep(const RollingJob& job, const Plan& plan, Kernel& general_kernel);

  // The windows of one target that end in a segment, from row `first` of its head to before `end`.
  struct Task {
    Segment segment;
    Index target, first, end;
  };
  // The work may wait for the lanes to fill, until `flush`.
  void add(const Task& task);
  void flush();
  // For up to a pack of stretches of expanding windows. It leaves their spikes to the caller.
  void sweep_stretches(std::span<const Task> tasks, const Prefix& prefix);

  // As a RowSource, and for the row loop.
  Rows rows(const Depths& starts, Index count) override;
  Rows window_rows(Index start, Index count) override;
  Offsets offsets_at(Index i) const;
  const Depths& depths_at(Index i);
  DepthsOfWindows list_depths(Index first, Index end);
  bool ends_time_at(Index i) const;
  void forecast_from(WindowQueue& queue, Index i);

 private:
  // A row of the load, and where its results go.
  struct Reported {
    Index row, slot;
  };

  Strands area(const Depths& starts, Index count) const;
  void find_reported(const Strands& head);
  void sweep(const Prefix* prefix);
  void sweep_load(Index count, const Prefix* prefix);
  template <class Value>
  void scatter_plane(const Value* staged, Value* plane, Index count, Index rows_ahead) const;
  void scatter(Index count);

  const RollingJob& job_;
  const Plan& plan_;
  Kernel& kernel_;
  Index rows_ahead_;  // 1 where each window predicts the next row, and otherwise 0
  std::array<Task, kLanes> tasks_{};
  int used_ = 0;
  // Over all lanes: the longest tail, and in the head the first row that is wanted and the end.
  Index deepest_ = 0, first_ = 0, end_ = 0;
  RowCache<Strands> cache_;
  LoadedRows shifted_;
  SpikeScreen screen_;
  WindowQueue queue_;
  Forecaster forecaster_;
  // Of the load that is in the row loop: its first row in the head; unless the plan writes in
  // order, the rows that each lane reports, and for each row a bit for each lane that reports it;
  // and the depths of its latest windows.
  Index load_begin_ = 0;
  std::array<std::vector<Reported>, kLanes> reported_;
  std::vector<unsigned> reporting_lanes_;
  Depths depths_{};
  std::vector<Depths> listed_depths_;
  // Its results wait here, lane beside lane, to be copied out one lane at a time.
  StagedOutputs staged_;
};

}  // namespace lw
