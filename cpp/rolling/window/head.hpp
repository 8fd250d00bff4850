#pragma once

#include "rolling/factor/tile_factors.hpp"

namespace lw {

// The factor of a block's rows so far. After its first stretch (stretch.hpp) it has three states:
// the *prefix*, of all earlier stretches; that of the current stretch alone; and the *whole*, which
// starts each stretch as the prefix, and then takes its rows one by one.
class Head {
 public:
  // Empty, or ready for a saved stream to write the states of so many `rows`. The model must
  // outlast it.
  void begin(const TileFactors& factors, const Model& model, Index rows = 0);
  // For the rows of no more than one stretch, which follows those of `prefix`.
  void begin_after(const TileFactors& factors, const Lanes* prefix);

  Index rows() const { return rows_; }  // since it began
  Lanes* whole() const { return whole_.data(); }
  // These two are null in the first stretch.
  Lanes* prefix() const { return prefix_; }
  Lanes* stretch() const { return stretch_; }

  // Says that so many rows will come in turn from one load. The stretch then takes them ahead of
  // the whole, in runs, which is faster than two states taking turns at each row.
  void expect(Index count) { expected_end_ = rows_ + count; }
  void push(TileFactors& factors, const Rows& rows, Index count);
  // Takes up to `wanted` rows, and returns how many. The caller must add them to whole().
  Index admit(TileFactors& factors, const Rows& rows, Index wanted);
  // Folds the current stretch into the prefix, and starts the whole from there.
  void fold(const TileFactors& factors);

 private:
  void make_prefix(const TileFactors& factors);

  const Model* model_ = nullptr;
  // All count rows. The last is how far the stretch has got.
  Index rows_ = 0, stretch_end_ = 0, expected_end_ = 0, stretched_end_ = 0;
  Buffer whole_, parts_;
  Lanes *prefix_ = nullptr, *stretch_ = nullptr;  // in parts_
};

}  // namespace lw
