#pragma once

#include <array>

#include "rolling/kernel.hpp"

namespace lw {

// For each lane, a number of rows counted back from the edge of a block.
using Depths = std::array<Index, kLanes>;

inline Depths same_depth(Index depth) {
  Depths depths;
  depths.fill(depth);
  return depths;
}

class RowSource {
 public:
  // `count` rows in time order, which last until the next call. A negative start is in the head.
  virtual Rows rows(const Depths& starts, Index count) = 0;
  // The same for rows that many windows will read.
  virtual Rows window_rows(Index start, Index count) = 0;

 protected:
  ~RowSource() = default;
};

}  // namespace lw
