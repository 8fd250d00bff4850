// The rank rule for a design with fewer rows than columns, on the triangle of its transpose.
#pragma once

#include "ols/rows/scaled_rows.hpp"

namespace lw::ols {

struct WideRank {
  double rank;  // as Rank::value
  bool spans_constant;
};

// The rows must be held. `constraints` are in the stored units, or null. A ridge does not count.
WideRank find_wide_rank(const ScaledRows& rows, const Restrictions* constraints);

}  // namespace lw::ols
