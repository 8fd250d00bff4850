// The rank rule for a design with fewer rows than columns, on the triangle of its transpose.
#pragma once

#include "ols/rows/scaled_rows.hpp"

namespace lw::ols {

struct WideRank {
  double rank;
  bool spans_constant;
};

// The rows must be held.
WideRank find_wide_rank(const ScaledRows& rows);

}  // namespace lw::ols
