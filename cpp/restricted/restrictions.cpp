#include "restricted/restrictions.hpp"

#include <stdexcept>

#include "restricted/bounded_fit.hpp"

namespace lw {
namespace {

// A difference below this share of its terms is the rounding of what the user typed or computed.
constexpr double kRounding = 1e-13;

// An entry of [A b] under elimination, and the sum of the sizes of its terms.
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
void Restrictions::keep_independent(std::span<const double> given) {
  const int count = int(given.size() / columns), side = columns - 1;
  std::vector<Entry> table;
  for (const double value : given) table.push_back({value, abs(value)});
  const auto line = [&](int i) {
    return std::span(table).subspan(std::size_t(i) * columns, columns);
  };
  const auto is_used = [](const Entry& entry) { return entry.value != 0; };
  for (int i = 0; i < count; ++i) {
    const auto own = line(i);
    const auto pivot =
        std::ranges::max_element(own.first(side), {}, [](Entry entry) { return abs(entry.value); });
    if (side == 0 || !is_used(*pivot)) {
      if (is_used(own[side])) throw std::invalid_argument("constraints contradict each other");
      continue;
    }
    add_constraint(&given[std::size_t(i) * columns], given[std::size_t(i) * columns + side]);
    for (int k = 0; k < count; ++k) {
      const double multiple = line(k)[pivot - own.begin()].value / pivot->value;
      for (int j = 0; k != i && multiple != 0 && j < columns; ++j) {
        Entry& entry = line(k)[j];
        entry = {entry.value - multiple * own[j].value,
                 max(entry.size, abs(multiple) * own[j].size)};
        if (abs(entry.value) <= kRounding * entry.size) entry.value = 0;
      }
    }
  }
  for (int i = 0; i < count; ++i) {
    const auto entries = line(i).first(side);
    if (std::ranges::count_if(entries, is_used) != 1) continue;
    const auto alone = std::ranges::find_if(entries, is_used);
    pinned[alone - entries.begin() + 1] = line(i)[side].value / alone->value + 0.0;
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

// The constraints are fitted as if they were data, within the bounds.
void Restrictions::find_start() {
  start.resize(columns);
  for (int j = 1; j < columns; ++j) start[j] = std::clamp(0.0, low[j], high[j]);
  if (sides.empty()) return;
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
  // Each constraint has some of the rounding of the others.
  double excess = 0, all_sizes = 0;
  for (int c = 0; c < constraints(); ++c) {
    double miss = sides[c], size = abs(miss);
    for (int j = 1; j < columns; ++j)
      miss -= row(c)[j] * start[j], size += abs(row(c)[j] * start[j]);
    excess += max(0.0, abs(miss) - 10 * kRounding * size), all_sizes += size;
  }
  if (!(excess <= 64 * kEpsilon * all_sizes))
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

// It goes first, where no other constraint is mixed into it.
void Restrictions::hold(int column, double value) {
  *(rows.insert(rows.begin(), columns, 0.0) + column) = 1;
  sides.insert(sides.begin(), value);
}

}  // namespace lw
