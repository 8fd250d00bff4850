#pragma once

#include "rolling/merge.hpp"
#include "support/buffer.hpp"
#include "support/jacobi.hpp"

namespace lw {

// Of a small design's columns from `first` on, scaled to unit norm, in the lanes of `live`.
template <int Fixed, class D>
D condition_in_lanes(const MergedDesign<Fixed, D>& design, int first, MaskOf<D> live,
                     Buffer& scratch) {
  const int columns = design.at.columns(), size = columns - first;
  // The triangle's rows are nearer to orthogonal than its columns.
  D *const rows = reinterpret_cast<D*>(scratch.reserve((size + 1) * size)), *const squares =
                                                                                rows + size * size;
  for (int j = first; j < columns; ++j)
    squares[j - first] = 1.0 / sqrt(j == 0 ? design.d[0].value : design.norm(j));
  for (int i = first; i < columns; ++i) {
    const D root = sqrt(design.d[i].value);
    for (int j = first; j < columns; ++j) {
      rows[(i - first) * size + j - first] =
          j < i ? D(0.0) : (j == i ? root : root * design.u(i, j)) * squares[j - first];
    }
  }
  orthogonalise(rows, size, live, squares);
  D least = squares[0], most = squares[0];
  for (int j = 1; j < size; ++j) least = min(least, squares[j]), most = max(most, squares[j]);
  return sqrt(most / least);
}

}  // namespace lw
