#pragma once

#include "rolling/factor/tile_factors.hpp"

namespace lw {

// The factor of the last `depth` rows of the block before, for any depth. One sweep backwards
// leaves a *checkpoint* after every chunk of rows. The tails between two checkpoints are found
// again when needed.
//
// At the end of each stretch (stretch.hpp) the rows so far fold into the `later` ones, and the
// checkpoint starts empty.
class Tails {
 public:
  // No depth will be above `deepest`, and each will be a multiple of `batch`. `chunk` counts tails.
  void begin(TileFactors& factors, Index deepest, Index batch, Index chunk, RowSource& source);

  // Without the later rows. Depths must not grow from call to call, and may differ between lanes
  // only in a tile of one pack. The state lasts until the next call.
  const Lanes* find(TileFactors& factors, const Depths& depths, RowSource& source);
  // How many times the rows of such a tail have folded,
  static Index folds(Index depth) { return (depth - 1) / kFoldRows; }
  // and the factor of those that have. It may use `mixed`.
  const Lanes* later(const Depths& folds, Lanes* mixed) const;

  // The checkpoint that a tail is found from, and how many rows it adds to that.
  const Lanes* checkpoint(Index depth) const {
    return checkpoints_.data() + chunk_of(depth) * size_;
  }
  Index rows_beyond_checkpoint(Index depth) const { return depth - chunk_of(depth) * chunk_; }

 private:
  // A chunk holds the depths above its checkpoint's, up to that of the next.
  Index chunk_of(Index depth) const { return (depth - 1 + (depth == 0)) / chunk_; }
  void refill(TileFactors& factors, const Depths& depths, RowSource& source);
  const Lanes* pick(const Lanes* states, const Depths& index, Lanes* mixed) const;

  Index size_ = 0, deepest_ = 0, batch_ = 1, chunk_ = 1;
  Buffer checkpoints_, later_, mixed_;
  Buffer found_;      // the tails of one chunk,
  Depths skipped_{};  // whose checkpoint has these depths
};

}  // namespace lw
