// One target of a sample after another. Neighbours that share cache lines are read together.
#pragma once

#include "base/buffer.hpp"
#include "ols/rows/sample.hpp"

namespace lw::ols {

class TargetReader {
 public:
  // Padded with NaN. It lasts until another target is read.
  Lanes* read(const Panel& panel, const Sample& sample, Index target);
  // Comes before any change to what `read` gave.
  void use_up(Index target) { next_ = target + 1; }
  // Before another sample.
  void forget() { end_ = 0; }

 private:
  Buffer memory_;
  Index first_ = 0, next_ = 0, end_ = 0;  // the targets that it holds, and the first unchanged
};

}  // namespace lw::ols
