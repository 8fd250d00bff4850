// Loads the rows of one segment for one tile, and takes them through a WindowQueue.
#pragma once

#include "rolling/sweep/forecaster.hpp"
#include "rolling/sweep/row_loop.hpp"

namespace lw {

// How many targets the general kernel takes through each row: few enough for a state to stay in
// cache.
Index general_tile_width(const Kernel& kernel);

class TileWalk final : public RowSource {
 public:
  TileWalk(const RollingJob& job, const Plan& plan);

  // Comes before all else.
  void select(const Segment& segment, Index target, Index targets, Index rows_per_load);
  // After the panel has changed.
  void forget() { cache_.forget(); }
  // Whether the heads' y is checked as it is loaded, or else by the general kernel's `slide`.
  void scan_y(bool scans) {
    if (scans && !scans_y_) forget();
    scans_y_ = scans;
  }

  // From the start of the segment, or for an expanding stream from its row `first`.
  void begin(WindowQueue& queue, Kernel& kernel, Index first);
  // Pushes the rows from `first` to the segment's end, and reports their windows. Returns false
  // if a y that was not scanned is out of range, and the segment must be done again.
  bool walk(WindowQueue& queue, Index first);
  // Once the segment's results are written: corrects those of the windows that end at `first` or
  // later, and before `end`, if they hold a spike.
  void mend_spikes(Index first, Index end) const;
  // For a stream, whose tiles each keep their own from call to call.
  void use(SpikeScreen& screen) { screen_ = &screen; }
  // From the window that ends at `position`, which is the queue's last.
  void forecast(WindowQueue& queue, Index position);

  // The load that starts at a position of the head, and the one with the tail's row at `depth`.
  RowCache<Rectangle>::Found head_load(Index begin);
  RowCache<Rectangle>::Found tail_load(Index depth);

  // As a RowSource, and for the row loop.
  Rows rows(const Depths& starts, Index count) override;
  Rows window_rows(Index start, Index count) override;
  Offsets offsets_at(Index i) const;
  Depths depths_at(Index i);
  DepthsOfWindows list_depths(Index first, Index end);
  bool ends_time_at(Index i) const;
  void forecast_from(WindowQueue& queue, Index i) { forecast(queue, load_begin_ + i); }

 private:
  Rectangle area(Index begin, Index rows) const { return {begin, rows, target_, targets_}; }
  Index designs() const { return job_.panel.shares_design() ? 1 : packs_for(targets_); }
  Index group_end() const { return job_.timeline.group_end(segment_); }
  Index depth_of(Index position) const;
  Rows screened(const RowCache<Rectangle>::Found& found);
  Report blank_report() const;

  const RollingJob& job_;
  const Plan& plan_;
  RowCache<Rectangle> cache_;
  LoadedRows shifted_;
  Forecaster forecaster_;
  SpikeScreen own_screen_;
  SpikeScreen* screen_ = &own_screen_;  // of the rows that were read since `begin`
  Segment segment_{};
  Index target_ = 0, targets_ = 0, rows_per_load_ = 0;
  bool scans_y_ = true;
  // Of the load that is in the row loop: its first position, the slots of its rows and of the next,
  // and the depth of its latest window.
  Index load_begin_ = 0;
  std::vector<Index> slots_;
  Index depth_ = 0;
  std::vector<Depths> listed_depths_;
};

}  // namespace lw
