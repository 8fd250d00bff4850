// A single fit within bounds, by an active set that works on the free columns only. Then those are
// refined, with the others fixed. Doubtful cases go to factorise_within_bounds, as do constraints
// on few columns.
#pragma once

#include "ols/rows/scaled_rows.hpp"
#include "ols/solve/refinement.hpp"
#include "restricted/multiplier_rows.hpp"

namespace lw::ols {

class FreeColumns {
 public:
  static bool suits(const ScaledRows& rows);

  // For all targets that share the rows. Returns false if they must go the other way. Unless it
  // `finds_rank`, the rank and the constant of a wide design stay unknown.
  bool prepare(const ScaledRows& rows, bool finds_rank, FactorMemory& memory);
  // Gives nothing where this target must.
  std::optional<Solution> solve(const ScaledRows& rows);
  // After that: how far it came, by column. It is empty where that would be a bad start.
  std::vector<double> slopes_reached() const;

  // Of the last target's free columns, but with the rank, the condition number and the constant of
  // the whole design.
  Factorisation qr;

 private:
  void take_rows(const ScaledRows& rows);
  std::optional<Factorisation> describe_design(const ScaledRows& rows, bool finds_rank,
                                               FactorMemory& memory);
  void scale_restrictions(const ScaledRows& rows);
  Start<double> find_z(const ScaledRows& rows);
  bool has_lost_digits_to_levels(const ScaledRows& rows) const;
  bool settle_uniqueness(const ScaledRows& rows);
  Solution guess(const ScaledRows& rows, const Level<double>& level);
  std::optional<Solution> refine_free(const ScaledRows& rows, const Level<double>& level);
  std::optional<Solution> refine_under_constraints(const ScaledRows& rows,
                                                   const Level<double>& level);

  ActiveSet set_;
  std::vector<int> columns_;  // of the design, as the set counts them
  // Where the rank is clearly full, the set works on the triangle, and this is its inverse.
  // Otherwise it works on the weighted rows.
  std::optional<Inverse<double>> whole_;
  bool has_full_rank_ = false;
  std::optional<MultiplierRows> multipliers_;  // under constraints
  std::unique_ptr<Restrictions> scaled_;       // with bounds for the intercept too
  int y_exponent_ = 0;                         // that those are scaled for
  std::vector<double> z_;
};

}  // namespace lw::ols
