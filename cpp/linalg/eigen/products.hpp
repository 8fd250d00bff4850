// The parts of linalg/products.hpp that Eigen does. Blocks are column-major, and their columns lie
// a `stride` apart.
#pragma once

#include "simd/numbers.hpp"

namespace lw {

// Of a matrix. A triangle is square, and must hold its zeros.
enum class Pattern { kFull, kUpper, kLower };

void multiply_by_eigen(const double* from, Index rows, Index columns, Index stride,
                       const double* matrix, Pattern pattern, Index to_columns, double* to,
                       Index to_stride);

// It may also change some entries below the diagonal.
void add_products_by_eigen(const double* block, Index rows, Index columns, Index stride,
                           double* square);

}  // namespace lw
