// Consecutive rows of a tile, copied from any layout into the form that kernels read.
#pragma once

#include <array>

#include "rolling/timeline.hpp"
#include "support/buffer.hpp"

namespace lw {

// Neighbouring targets at the same positions.
struct Rectangle {
  Index begin = 0, rows = 0;
  Index target = 0, targets = 0;

  bool contains(const Rectangle& other) const {
    return begin <= other.begin && other.begin + other.rows <= begin + rows &&
           target <= other.target && other.target + other.targets <= target + targets;
  }
};

// One lane's target and positions. Those outside [first, end) are loaded as missing.
struct Strand {
  Index target = 0;
  Index begin = 0;
  Index first = 0, end = 0;
};

class RowBlock {
 public:
  RowBlock(const Panel& panel, const Timeline& timeline, const Model& model)
      : panel_(panel), timeline_(timeline), model_(model) {}

  void load(const Rectangle& area);
  void load(const std::array<Strand, kLanes>& strands, Index rows);

  const Rectangle& area() const { return area_; }
  // From the `row`th row and the `pack`th pack on.
  Rows rows(Index row = 0, Index pack = 0) const;

  bool any_out_of_range() const { return any_out_of_range_; }
  // For each pack of a rectangle, how many rows with a usable design lack y.
  const Lanes* gaps() const { return gaps_.data(); }

 private:
  class Scan;
  // Values between these bounds are not extreme under every weight of the block.
  struct DesignRange {
    double low, high;
    bool is_exceeded;  // by a regressor or the intercept
  };

  void allocate(Index rows, Index packs, Index design_packs);
  Index y_step() const { return packs_ | 1; }  // odd, so that rows fall in different cache sets
  template <class Put>
  void read_area(const Strided& from, Index k, Index packs, Put&& put) const;
  std::array<double, 2> decay_at(Index position);
  DesignRange mark_unusable_designs(Index rows);
  void mark_out_of_range(Index rows);

  const Panel& panel_;
  const Timeline& timeline_;
  const Model& model_;
  Rectangle area_;
  Index packs_ = 0, design_packs_ = 0, design_size_ = 0;
  Buffer y_, design_, decay_, gaps_;
  bool any_out_of_range_ = false, any_extreme_ = false;
  std::array<double, 2> last_decay_ = {0, 1};
};

}  // namespace lw
