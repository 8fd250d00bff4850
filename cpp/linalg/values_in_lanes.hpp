// The singular values of a small matrix in each lane, as GolubKahan finds those of one. No lane
// changes a bit of another.
#pragma once

#include "base/buffer.hpp"
#include "linalg/triangle.hpp"

namespace lw {

class ValuesInLanes {
 public:
  // Of the triangle of A, in the lanes of `live`, whose norms must lie within 1e±35. Returns those
  // where it has found them, which may leave out singular ones. A complex one has each
  // value once.
  Mask compute(const BasicTriangle<Lanes>& triangle, Mask live);
  // Descending.
  const Lanes* values() const { return bidiagonal_.data(); }

 private:
  template <class V>
  void reduce(const BasicTriangle<Lanes>& triangle);
  void sweep(Index last, Mask moves, LanesRef floor);
  // Each leaves the values in the diagonal, in any order and with any sign.
  void by_jacobi(const BasicTriangle<Lanes>& triangle, Mask live);
  Mask by_sweeps(const BasicTriangle<Lanes>& triangle, Mask live);

  Index size_ = 0;
  Buffer matrix_;
  Buffer bidiagonal_;  // the diagonal, the entries above it, and then room for a copy of both
};

}  // namespace lw
