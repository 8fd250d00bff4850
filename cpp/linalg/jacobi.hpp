// The singular values of a small matrix in each lane, by one-sided Jacobi rotations
// (Hestenes, 1958). A lane that has converged is left as it is, so no other lane changes its bits.
#pragma once

#include "simd/lanes.hpp"

namespace lw {

// Its rotations do not wait for each other, so up to this size it is faster than a bidiagonal's
// sweeps.
inline constexpr int kLargestForJacobi = 6;

// Turns the columns of the square, column-major `matrix` until they are as good as orthogonal, in
// the lanes of `live`, and leaves their squared norms in `squares`. Its norm must lie within 1e±35.
void orthogonalise(Lanes* matrix, int size, Mask live, Lanes* squares);

}  // namespace lw
