#include "restricted/restrictions.hpp"

#include <stdexcept>

#include "restricted/active_set.hpp"
#include "restricted/bounded_fit.hpp"

namespace lw {
namespace {

// A difference below this share of its terms is the rounding of what the user typed or computed.
constexpr double kRounding = 1e-13;

// An entry under elimination, and the size of its largest term.
struct Entry {
  double value, size;
};

}  // namespace

Restrictions::Restrictions(int regressors, std::span<const double> given_ridge,
                           std::span<const double> constraints, std::span<const double> bounds)
    : columns(regressors + 1), ridge(columns), pinned(columns, kNaN) {
  std::ranges::copy(given_ridge, ridge.begin() + 1);
  keep_independent(constraints);
  if (bounds.empty()) return;
  low.resize(columns), high.resize(columns);
  std::ranges::copy(bounds.first(regressors), low.begin() + 1);
  std::ranges::copy(bounds.last(regressors), high.begin() + 1);
  find_start();
}

// Gauss-Jordan, in which what cancels to rounding becomes zero, whatever the units.
std::vector<int> eliminate(std::span<double> equations, std::span<const double> weakness) {
  const int columns = int(weakness.size()), count = int(equations.size() / columns);
  std::vector<Entry> table;
  table.reserve(equations.size());
  for (const double value : equations) table.push_back({value, abs(value)});
  std::vector<int> pivots(count);
  for (int i = 0; i < count; ++i) {
    const Entry* const pivot_row = &table[std::size_t(i) * columns];
    int& pivot = pivots[i];
    double most = 0;
    for (int j = 1; j < columns; ++j) {
      if (const double size = abs(pivot_row[j].value) * weakness[j]; size > most)
        most = size, pivot = j;
    }
    for (int k = 0; pivot > 0 && k < count; ++k) {
      Entry* const other = &table[std::size_t(k) * columns];
      const double multiple = other[pivot].value / pivot_row[pivot].value;
      for (int j = 0; k != i && multiple != 0 && j < columns; ++j) {
        other[j] = {other[j].value - multiple * pivot_row[j].value,
                    max(other[j].size, abs(multiple) * pivot_row[j].size)};
        if (abs(other[j].value) <= kRounding * other[j].size) other[j].value = 0;
      }
    }
  }
  for (std::size_t at = 0; at < table.size(); ++at) {
    const std::size_t i = at / columns;
    equations[at] = table[at].value / (pivots[i] > 0 ? table[i * columns + pivots[i]].value : 1);
  }
  return pivots;
}

void Restrictions::keep_independent(std::span<const double> given) {
  std::vector<double> equations(given.begin(), given.end());
  for (auto row = equations.begin(); row != equations.end(); row += columns)
    std::rotate(row, row + columns - 1, row + columns);
  const std::vector<int> pivots = eliminate(equations, std::vector(columns, 1.0));
  for (std::size_t i = 0; i < pivots.size(); ++i) {
    const double* const row = &equations[i * columns];
    if (pivots[i] == 0) {
      if (row[0] != 0) throw std::invalid_argument("constraints contradict each other");
      continue;
    }
    add_constraint(&given[i * columns], given[(i + 1) * columns - 1]);
    if (std::count(row + 1, row + columns, 0.0) == columns - 2) pinned[pivots[i]] = row[0] + 0.0;
  }
}

// Its largest entry becomes about 1.
void Restrictions::add_constraint(const double* entries, double side) {
  double most = 0;
  for (int j = 1; j < columns; ++j) most = max(most, abs(entries[j - 1]));
  rows.push_back(0);
  for (int j = 1; j < columns; ++j) rows.push_back(std::ldexp(entries[j - 1], -std::ilogb(most)));
  sides.push_back(std::ldexp(side, -std::ilogb(most)));
}

// As find_start, but it may fail where there is one.
bool Restrictions::find_sparse_start() {
  ActiveSet set;
  set.set_matrix(constraints(), columns - 1, [&](Index place, double* to) {
    for (int c = 0; c < constraints(); ++c) to[c] = row(c)[place + 1];
  });
  set.solve(sides.data(), 0, &low[1], &high[1]);
  for (int j = 1; j < columns; ++j) start[j] = std::clamp(set.slope(j - 1), low[j], high[j]);
  return holds(start.data(), kRounding);
}

// The constraints are fitted as if they were data, within the bounds.
void Restrictions::find_start() {
  start.resize(columns);
  for (int j = 1; j < columns; ++j) start[j] = std::clamp(0.0, low[j], high[j]);
  if (sides.empty()) return;
  if (columns >= kManyColumns && find_sparse_start()) return;
  Restrictions bounds_alone = *this;
  bounds_alone.rows.clear(), bounds_alone.sides.clear();
  BoundedFit<double> fit(columns - 1);
  std::vector<Rotation<double>> rotations(columns);
  std::vector<double> z(columns);
  for (int c = 0; c < constraints(); ++c) {
    std::vector<double> entries(row(c), row(c) + columns);
    fit.design.add_row(entries.data(), 1, 1, rotations.data());
    fit.design.add_response(sides[c], 1, rotations.data(), z.data());
  }
  fit.prepare(bounds_alone, [](int) { return true; });
  fit.solve(z.data(), true, start.data());
  if (!holds(start.data(), 10 * kRounding))
    throw std::invalid_argument("no slopes within bounds satisfy constraints");
}

int Restrictions::spared_rows() const {
  const int penalised = columns - int(std::ranges::count(ridge, 0.0));
  return std::min(columns - 1, penalised + constraints());
}

Restrictions Restrictions::scaled(const std::vector<int>& exponents, int y_exponent,
                                  int weight_exponent) const {
  Restrictions result = *this;
  for (int j = 1; j < columns; ++j) {
    result.ridge[j] = std::ldexp(ridge[j], -2 * (exponents[j] + weight_exponent));
    for (auto* values : {&result.pinned, &result.low, &result.high, &result.start}) {
      if (!values->empty()) (*values)[j] = std::ldexp((*values)[j], exponents[j] - y_exponent);
    }
  }
  for (int c = 0; c < constraints(); ++c) {
    int most = std::numeric_limits<int>::min();
    for (int j = 1; j < columns; ++j) {
      if (row(c)[j] != 0) most = std::max(most, std::ilogb(row(c)[j]) - exponents[j]);
    }
    for (int j = 1; j < columns; ++j)
      result.rows[std::size_t(c) * columns + j] = std::ldexp(row(c)[j], -exponents[j] - most);
    result.sides[c] = std::ldexp(sides[c], -y_exponent - most);
  }
  return result;
}

Restrictions Restrictions::of_slopes(std::span<const int> some) const {
  assert(has_bounds());
  const auto append = [&](const double* by_column, std::vector<double>& to) {
    for (const int j : some) to.push_back(by_column[j]);
  };
  std::vector<double> penalties, equations, bounds;
  append(ridge.data(), penalties);
  for (int c = 0; c < constraints(); ++c) {
    append(row(c), equations);
    equations.push_back(sides[c]);
  }
  append(low.data(), bounds);
  append(high.data(), bounds);
  return {int(some.size()), penalties, equations, bounds};
}

// It goes first, where no other constraint is mixed into it.
void Restrictions::hold(int column, double value) {
  *(rows.insert(rows.begin(), columns, 0.0) + column) = 1;
  sides.insert(sides.begin(), value);
}

}  // namespace lw
