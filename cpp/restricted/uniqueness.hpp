// What bounds identify in a design with dependent columns.
#pragma once

#include "linalg/precision.hpp"
#include "restricted/bounded_fit.hpp"

namespace lw {

using ColumnSet = std::vector<char>;

// A step changes no fitted value if it moves them by less than this, times its length on unit
// columns.
inline constexpr double kUnchangedFit = 1e-10;

// Which of the best `slopes` are at a bound in every fit that is as good. `design` has the rows of
// a ridge and of constraints under it, and `is_dependent` marks one column of each dependence.
ColumnSet fixed_by_bounds(const UnitTriangle<kAnyRegressors, double>& design,
                          const ColumnSet& is_dependent, const Restrictions& given,
                          const std::vector<double>& slopes, const Precision& precision);

}  // namespace lw
