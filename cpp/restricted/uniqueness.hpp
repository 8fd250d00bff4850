// What bounds identify in a design with dependent columns.
#pragma once

#include <span>

#include "restricted/bounded_fit.hpp"

namespace lw {

using ColumnSet = std::vector<char>;

// Finds which of the best slopes are *fixed*: at a bound in every fit that is as good. At first all
// that are at a bound count as fixed, until `free_more` has found nothing.
class FixedSlopes {
 public:
  // `design` has the rows of a ridge and of constraints under it, and must outlive this.
  // `rounding` is the norm by which the rank rule allows each of its columns to be off.
  FixedSlopes(const UnitTriangle<kAnyRegressors, double>& design, const Restrictions& given,
              const std::vector<double>& slopes, std::vector<double> rounding);

  const ColumnSet& is_fixed() const { return is_fixed_; }

  // Returns whether it freed any. `is_dependent` marks one column of each dependence in the design,
  // and `redundant` has one of each dependence among the slopes that are not fixed.
  bool free_more(const ColumnSet& is_dependent, std::span<const int> redundant);

 private:
  std::vector<double> find_step(const ColumnSet& is_dependent,
                                std::span<const int> redundant) const;
  bool changes_fit(const std::vector<double>& step) const;

  const UnitTriangle<kAnyRegressors, double>& design_;
  int columns_;
  std::vector<double> norms_;
  std::vector<double> inward_;  // the norm, with the sign of a step away from the nearer bound
  std::vector<double> rounding_;
  ColumnSet is_fixed_;
};

}  // namespace lw
