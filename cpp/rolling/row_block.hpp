// Consecutive rows of a tile, copied from any layout into the form that kernels read.
#pragma once

#include "rolling/areas.hpp"
#include "support/buffer.hpp"

namespace lw {

inline Index bytes_of_row(const Panel& panel, Index packs) {
  return (packs + (panel.regressors + 1) * (panel.shares_design() ? 1 : packs)) * sizeof(Lanes);
}

class RowBlock {
 public:
  RowBlock(const Panel& panel, const Timeline& timeline, const Model& model)
      : panel_(panel), timeline_(timeline), model_(model) {}

  // `Area` is Rectangle or Strands.
  template <class Area>
  void load(const Area& area);

  Index size() const { return size_; }
  Rows rows(Place from = {}) const;

  bool any_out_of_range() const { return any_out_of_range_; }
  // For each pack of a rectangle, how many rows with a usable design lack y.
  const Lanes* gaps() const { return gaps_.data(); }

 private:
  Index y_step() const { return packs_ | 1; }  // odd, so that rows fall in different cache sets
  std::array<double, 2> decay_at(Index position);
  void mark_unusable_designs();
  void mark_out_of_range();

  const Panel& panel_;
  const Timeline& timeline_;
  const Model& model_;
  Index size_ = 0, packs_ = 0, design_packs_ = 0, design_size_ = 0;
  Buffer y_, design_, decay_, gaps_;
  std::vector<Index> scratch_;
  bool any_out_of_range_ = false, any_extreme_ = false;
  std::array<double, 2> last_decay_ = {0, 1};
};

// The last two blocks that were loaded, so that a head serves again as the next tail, and one for
// whole windows.
template <class Area>
class RowCache {
 public:
  RowCache(const Panel& panel, const Timeline& timeline, const Model& model)
      : entries_{
            {{panel, timeline, model}}, {{panel, timeline, model}}, {{panel, timeline, model}}} {}

  struct Found {
    const RowBlock& block;
    Place place;

    Rows rows() const { return block.rows(place); }
  };

  // After the panel has changed.
  void forget() {
    for (Entry& entry : entries_) entry.area = {};
  }
  // Stays valid until the next call of `head`.
  Found head(const Area& wanted) {
    if (const auto place = entries_[head_].area.find(wanted))
      return {entries_[head_].block, *place};
    head_ = 1 - head_;
    return fetch(entries_[head_], wanted);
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
    RowBlock block;
    Area area{};
  };

  static Found fetch(Entry& entry, const Area& wanted) {
    if (const auto place = entry.area.find(wanted)) return {entry.block, *place};
    entry.area = {};
    entry.block.load(wanted);
    entry.area = wanted;
    return {entry.block, {}};
  }

  Entry entries_[3];
  int head_ = 0;
};

}  // namespace lw
