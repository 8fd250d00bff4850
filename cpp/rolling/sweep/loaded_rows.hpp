// Consecutive rows of a tile, checked and copied from any layout into the form that kernels read.
#pragma once

#include "base/buffer.hpp"
#include "rolling/job.hpp"
#include "rolling/plan.hpp"
#include "rolling/sweep/areas.hpp"
#include "rolling/sweep/spike_screen.hpp"

namespace lw {

inline Index bytes_of_row(const Panel& panel, Index packs) {
  return (packs + (panel.regressors + 1) * (panel.shares_design() ? 1 : packs)) * sizeof(Lanes);
}

class LoadedRows {
 public:
  // `panel` is the job's own, or its shifted one.
  LoadedRows(const RollingJob& job, const Plan& plan, const Panel& panel)
      : job_(job), plan_(plan), panel_(panel) {}

  // `Area` is Rectangle or Strands. Without `scans_y`, a y that is read in place is neither checked
  // nor tallied, and results count only if it `admits` the sizes of y.
  template <class Area>
  [[gnu::flatten]] void load(const Area& area, bool scans_y = true);
  bool admits(const Sizes& sizes) const { return sizes.are_within(low_, high_); }

  Index size() const { return size_; }
  Rows rows(Place from = {}) const;

  // For each pack of a rectangle, how many rows with a usable design lack y.
  const Lanes* gaps() const { return gaps_.data(); }
  // Adds its rows to the screen of the targets from that pack on.
  void screen(Index pack, SpikeScreen& to) const {
    to.merge(screen_, design_packs_ == 1 ? 0 : pack);
  }

 private:
  const double* y_in_place(const Rectangle& area) const;
  const double* y_in_place(const Strands&) const { return nullptr; }
  void find_decay(const auto& reader);
  void mark_unusable_designs();
  void mark_out_of_range();

  const RollingJob& job_;
  const Plan& plan_;
  const Panel& panel_;
  const Model& model_ = job_.model;
  Index size_ = 0, packs_ = 0, design_packs_ = 0, design_size_ = 0;
  const double* y_ = nullptr;
  Index y_step_ = 0;
  double low_ = 0, high_ = 0;  // values between these are not extreme
  Buffer copied_y_, design_, gaps_;
  std::vector<Relevance> decay_;  // of each row, or one for all
  std::unique_ptr<DecaySteps> steps_;
  SpikeScreen screen_;
  std::vector<Index> scratch_;
  bool any_extreme_ = false;
};

// The last two loads, so that a head serves again as the next tail, and one for
// whole windows.
template <class Area>
class RowCache {
 public:
  RowCache(const RollingJob& job, const Plan& plan)
      : entries_{{{job, plan, job.panel}}, {{job, plan, job.panel}}, {{job, plan, job.panel}}} {}

  struct Found {
    const LoadedRows& loaded;
    Place place;

    Rows rows() const { return loaded.rows(place); }
    // The same, for rows that windows will hold.
    Rows screened(SpikeScreen& screen) const {
      loaded.screen(place.pack, screen);
      return rows();
    }
  };

  // After the panel has changed.
  void forget() {
    for (Entry& entry : entries_) entry.area = {};
  }
  // Stays valid until the next call of `head`.
  Found head(const Area& wanted, bool scans_y = true) {
    if (const auto place = entries_[head_].area.find(wanted))
      return {entries_[head_].loaded, *place};
    head_ = 1 - head_;
    return fetch(entries_[head_], wanted, scans_y);
  }
  // Stays valid until the next call of either.
  Found other(const Area& wanted) {
    return fetch(entries_[entries_[head_].area.find(wanted) ? head_ : 1 - head_], wanted);
  }

  // Stays valid until the next call of `window`. It loads all of `segment` unless that is too long.
  Found window(const Area& wanted, const Area& segment, Index row_bytes) {
    Entry& entry = entries_[2];
    if (!entry.area.find(wanted) && segment.rows * row_bytes <= kMostWindowBytes)
      fetch(entry, segment);
    return fetch(entry, wanted);
  }

 private:
  static constexpr Index kMostWindowBytes = 16 << 20;

  struct Entry {
    LoadedRows loaded;
    Area area{};
  };

  static Found fetch(Entry& entry, const Area& wanted, bool scans_y = true) {
    if (const auto place = entry.area.find(wanted)) return {entry.loaded, *place};
    entry.area = {};
    entry.loaded.load(wanted, scans_y);
    entry.area = wanted;
    return {entry.loaded, {}};
  }

  Entry entries_[3];
  int head_ = 0;
};

}  // namespace lw
