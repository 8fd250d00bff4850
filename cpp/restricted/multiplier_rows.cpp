#include "restricted/multiplier_rows.hpp"

#include "linalg/products.hpp"

namespace lw {

MultiplierRows::MultiplierRows(const Restrictions& given, std::span<const double> norms) {
  // Of a row's entries, on unit columns. A round divides the miss by about its square. Far more
  // would make all columns look alike.
  constexpr double kHeaviness = 32;
  for (int c = 0; c < given.constraints(); ++c) {
    double squares = 0, entries = 0;
    for (int j = 1; j < given.columns; ++j) {
      if (given.row(c)[j] == 0 || norms[j] == 0) continue;
      squares += std::pow(given.row(c)[j] / norms[j], 2);
      ++entries;
    }
    weights_.push_back(squares > 0 ? kHeaviness * std::sqrt(entries / squares) : 1);
  }
  for (int j = 1; j < given.columns; ++j) {
    if (given.ridge[j] > 0) penalised_.push_back(j);
  }
}

void MultiplierRows::fill(const Restrictions& given, int column, double* to) const {
  if (column == 0) return;
  for (int c = 0; c < given.constraints(); ++c) to[c] = weights_[c] * given.row(c)[column];
  if (given.ridge[column] == 0) return;
  const Index place = std::ranges::lower_bound(penalised_, column) - penalised_.begin();
  to[given.constraints() + place] = std::sqrt(given.ridge[column]);
}

bool MultiplierRows::solve(ActiveSet& set, const Restrictions& given, std::span<const int> columns,
                           std::span<double> z) const {
  constexpr int kMostRounds = 40;
  constexpr double kRounding = 64 * kEpsilon;  // of a constraint's terms, or of z
  const std::span<double> sides = z.last(count());
  std::ranges::fill(sides, 0.0);
  for (int c = 0; c < given.constraints(); ++c) sides[c] = weights_[c] * given.sides[c];
  const double z_norm = std::sqrt(inner_product(z, z));
  if (!set.solve(z.data(), 0, &given.low[columns[0]], &given.high[columns[0]])) return false;

  for (int round = 0; round < kMostRounds; ++round) {
    bool all_hold = true;
    for (int c = 0; c < given.constraints(); ++c) {
      double miss = given.sides[c], terms = 0;
      for (Index place = 0; place < std::ssize(columns); ++place) {
        const double term = given.row(c)[columns[place]] * set.slope(place);
        miss -= term;
        terms += abs(term);
      }
      all_hold = all_hold && abs(miss) <= kRounding * (terms + z_norm / weights_[c]);
      sides[c] += weights_[c] * miss;
    }
    if (all_hold) {
      // At a corner, the last slope to be freed ends as near to its bound as the constraints hold.
      constexpr double kRoundingsAtCorner = 64;
      set.hold_near_bounds(kRoundingsAtCorner);
      return true;
    }
    if (!set.solve_again(z.data())) return false;
  }
  return false;
}

}  // namespace lw
