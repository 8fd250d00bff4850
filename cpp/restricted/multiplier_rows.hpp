// Constraints for an ActiveSet, by the method of multipliers (Hestenes, 1969; Powell, 1969).
//
// Each is a heavy row under the data, whose side moves by what the constraint misses, until it
// holds. The constrained fit is then the plain one of those rows, with the same pulls on the held
// slopes, and the same other solutions. Any ridge has rows here too.
#pragma once

#include "restricted/active_set.hpp"
#include "restricted/restrictions.hpp"

namespace lw {

class MultiplierRows {
 public:
  // `norms` are those of the data, by column.
  MultiplierRows(const Restrictions& given, std::span<const double> norms);

  Index count() const { return std::ssize(weights_) + std::ssize(penalised_); }
  // Writes a column's entry in each of the rows. `to` must hold zeros.
  void fill(const Restrictions& given, int column, double* to) const;

  // As ActiveSet::solve, where the set has the `columns`, and these rows are its last. `z` has room
  // for them, and `given` has bounds for column 0 too.
  bool solve(ActiveSet& set, const Restrictions& given, std::span<const int> columns,
             std::span<double> z) const;

 private:
  std::vector<double> weights_;  // of each constraint's row
  std::vector<int> penalised_;   // the columns with a ridge
};

}  // namespace lw
