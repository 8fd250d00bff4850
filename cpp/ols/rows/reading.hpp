// From a panel to the layout of a Block.
#pragma once

#include "ols/rows/scaled_rows.hpp"

namespace lw::ols {

// Memory for some rows: a few vectors with an entry for each, and then the columns.
struct BlockMemory {
  enum { kUsable, kWeights, kRoots, kFirstColumn };

  Lanes* data;
  Index stride;

  Lanes* vector(Index index) const { return data + index * stride; }
  Lanes* column(Index j) const { return vector(kFirstColumn + j); }
  BlockMemory from(Index pack) const { return {data + pack, stride}; }
  Block<Lanes> view(Index first, Index packs, const Lanes* y) const {
    return {first, packs, vector(kUsable), vector(kWeights), vector(kRoots), y, column(0), stride};
  }
};

// Reads `packs` packs of the weights and of X, from the sample's pack `first` on. `y` has those of
// the target. The rows that have no weight become zeros.
void read_block(const Source& source, Index first, Index packs, const Lanes* y,
                const BlockMemory& to);

// The same for whole packs of rows that are known to have a weight of 1.
void read_complete_block(const Source& source, Index first, Index packs, const BlockMemory& to);

// Makes the powers of u from the x in column 1, and puts their low parts after the last.
Shift raise_to_powers(const BlockMemory& rows, Index packs, int columns);

}  // namespace lw::ols
