#include "ols/solve/wide_ridge.hpp"

#include <numeric>

#include "linalg/gram_schmidt.hpp"
#include "ols/factor/wide_rank.hpp"

namespace lw::ols {
namespace {

// Up to this the usual solver is quick, and has a condition number.
constexpr int kMostNarrow = 100;

DoubleDouble<double> quotient(const DoubleDouble<double>& sum, double divisor) {
  DoubleDouble<double> rest = normalised(sum);
  const double first = rest.high / divisor;
  rest += exact_product(-first, divisor);
  return exact_sum(first, rest.value() / divisor);
}

}  // namespace

bool WideRidge::suits(const ScaledRows& design, const Restrictions& given) {
  const int penalised = given.columns - int(std::ranges::count(given.ridge, 0.0));
  return penalised > max(kMostNarrow, design.counts.weighted_rows + given.constraints()) &&
         !given.has_bounds() && !design.absorbed;
}

// Measured from the origin.
double WideRidge::entry(const ScaledRows& design, const Restrictions& given, Index row,
                        int column) const {
  if (row >= Index(rows_.size())) return given.row(int(row - rows_.size()))[column];
  return doubles(design.whole().column(column))[rows_[row]] - design.transform.origin[column];
}

void WideRidge::divide_by_transpose(Vector& values) const {
  // Leading zeros, as of a unit vector, stay.
  const Index size = values.size();
  const Index first =
      std::ranges::find_if(values, [](double x) { return x != 0; }) - values.begin();
  if (first == size) return;
  solve_transposed({r_.data() + first * (size + 1), size - first, size}, &values[first]);
}

bool WideRidge::factor(const ScaledRows& design, const Restrictions& given) {
  const double* const weights = doubles(design.whole().weights);
  rows_.clear(), penalised_.clear(), unpenalised_.clear(), basis_.clear();
  for (Index i = 0; i < design.whole().packs * kLanes; ++i) {
    if (weights[i] > 0) rows_.push_back(i);
  }
  Vector per_root;
  for (int j = !design.intercept(); j < design.columns; ++j) {
    (given.ridge[j] > 0 ? penalised_ : unpenalised_).push_back(j);
    if (given.ridge[j] > 0) per_root.push_back(1 / std::sqrt(given.ridge[j]));
  }
  const Index count = rows_.size(), size = count + given.constraints();
  r_.reset(size, size, Method::kAuto);
  r_.add_rows(size, [&](Index row, Index first, Index length, double* to) {
    for (Index i = 0; i < length; ++i)
      to[i] = first + i == row && row < count ? 1 / std::sqrt(weights[rows_[row]]) : 0;
  });
  r_.add_rows(penalised_.size(), [&](Index row, Index first, Index length, double* to) {
    for (Index i = 0; i < length; ++i)
      to[i] = entry(design, given, row, penalised_[first + i]) * per_root[first + i];
  });

  const Index unpenalised = unpenalised_count();
  if (unpenalised > size) return false;  // they cannot be independent
  mixing_.assign(unpenalised * unpenalised, 0.0);
  for (Index k = 0; k < unpenalised; ++k) {
    check_interrupt();
    const int j = unpenalised_[k];
    Vector column(size);
    for (Index row = 0; row < size; ++row) column[row] = entry(design, given, row, j);
    divide_by_transpose(column);
    const double before = std::sqrt(inner_product(column, column));
    const Vector multiples = remove_span(basis_, column);
    const double norm = std::sqrt(inner_product(column, column));
    if (!(norm > 1e-8 * before)) return false;
    for (const double value : column) basis_.push_back(value / norm);
    for (Index l = 0; l < k; ++l) mixing_[l * unpenalised + k] = multiples[l];
    mixing_[k * unpenalised + k] = norm;
  }

  leverage.assign(design.whole().packs * kLanes, 0.0);
  for (Index row = 0; row < count; ++row) {
    if (row % 64 == 63) check_interrupt();
    Vector unit(size);
    unit[row] = 1;
    divide_by_transpose(unit);
    remove_span(basis_, unit);
    leverage[rows_[row]] = 1 - inner_product(unit, unit) / weights[rows_[row]];
  }
  assume_full_rank(design, given);
  return true;
}

void WideRidge::assume_full_rank(const ScaledRows& design, const Restrictions& given) {
  const Block<Lanes>& rows = design.whole();
  qr = {};
  qr.constant.is_spanned = design.intercept() || find_wide_rank(design, nullptr).spans_constant;
  Vector column(rows.packs * kLanes);
  for (int j = !design.intercept(); j < design.columns; ++j) {
    design.write_weighted(rows, j, column.data());
    qr.rank.kept.push_back(j);
    qr.inverse.norms.push_back(std::sqrt(inner_product(column, column)));
  }
  qr.inverse.size = std::ssize(qr.rank.kept);
  qr.rank.value = double(qr.rank.kept.size()) - given.constraints();
}

// From what the two equations lack. Returns the step's size, in the norm of the penalised squares.
double WideRidge::take_step(Vector misses, Vector imbalances) {
  const Index size = misses.size(), count = unpenalised_count();
  divide_by_transpose(misses);
  Vector step = remove_span(basis_, misses);
  const double squares = inner_product(step, step);
  solve_transposed(mixing(), imbalances.data());
  for (Index k = 0; k < count; ++k) {
    step[k] += imbalances[k];
    for (Index i = 0; i < size; ++i) misses[i] -= imbalances[k] * basis_[k * size + i];
  }
  const double length = std::sqrt(squares + inner_product(misses, misses));
  const auto add = [](Exact& total, double term) { total += {term}, total = normalised(total); };
  solve_triangular(mixing(), 1, step.data());
  for (Index k = 0; k < count; ++k) add(unpenalised_values_[k], step[k]);
  solve_triangular(r_.view(size), 1, misses.data());
  for (Index i = 0; i < size; ++i) add(duals_[i], misses[i]);
  return length;
}

// Also U'a, as `imbalances`. Returns the largest relative change of a coefficient.
double WideRidge::find_slopes(const ScaledRows& design, const Restrictions& given,
                              Vector& imbalances) {
  const Index packs = design.whole().packs, count = rows_.size();
  std::vector<DoubleDouble<Lanes>> duals(packs);
  Exact total, at_origin;
  for (Index i = 0; i < count; ++i) {
    DoubleDouble<Lanes>& pack = duals[rows_[i] / kLanes];
    doubles(&pack.high)[rows_[i] % kLanes] = duals_[i].high,
                                   doubles(&pack.low)[rows_[i] % kLanes] = duals_[i].low;
    total += duals_[i];
  }
  total = normalised(total);
  double most = 0;
  imbalances.clear();
  for (int j = !design.intercept(); j < design.columns; ++j) {
    if (j % 4096 == 4095) check_interrupt();
    DoubleDouble<Lanes> sums;
    for (Index i = 0; i < packs; ++i) add_product(sums, design.whole().column(j)[i], duals[i]);
    Exact pull = -design.transform.origin[j] * total;
    for (int lane = 0; lane < kLanes; ++lane) pull += {sums.high[lane], sums.low[lane]};
    for (int c = 0; c < given.constraints(); ++c) pull += given.row(c)[j] * duals_[count + c];

    const Exact slope = given.ridge[j] > 0 ? quotient(pull, given.ridge[j])
                                           : unpenalised_values_[imbalances.size()];
    if (!(given.ridge[j] > 0)) imbalances.push_back(pull.value());
    if (j > 0 && slope.high != 0) most = max(most, abs(coefficients_[j].high / slope.high - 1));
    coefficients_[j] = slope, at_origin += -design.transform.origin[j] * slope;
  }
  coefficients_[0] += at_origin, coefficients_[0] = normalised(coefficients_[0]);
  return most;
}

WideRidge::Vector WideRidge::find_misses(const ScaledRows& design, const Restrictions& given,
                                         const Lanes* y) {
  std::vector<DoubleDouble<Lanes>> sums;
  for (Index i = 0; i < design.whole().packs; ++i) sums.push_back({y[i]});
  std::vector<Exact> sides;
  for (const double side : given.sides) sides.push_back({side});
  for (int j = !design.intercept(); j < design.columns; ++j) {
    if (j % 4096 == 4095) check_interrupt();
    const Exact negated{-coefficients_[j].high, -coefficients_[j].low};
    const DoubleDouble<Lanes> in_lanes{negated.high, negated.low};
    for (Index i = 0; i < design.whole().packs; ++i)
      add_product(sums[i], design.whole().column(j)[i], in_lanes);
    for (int c = 0; c < given.constraints(); ++c) sides[c] += given.row(c)[j] * negated;
  }
  Vector misses;
  for (const Index row : rows_) {
    const Exact residual = quotient(duals_[misses.size()], doubles(design.whole().weights)[row]);
    Exact miss{sums[row / kLanes].high[row % kLanes], sums[row / kLanes].low[row % kLanes]};
    miss += {-residual.high, -residual.low};
    residuals_[row] = residual.high, misses.push_back(miss.value());
  }
  for (const Exact& side : sides) misses.push_back(side.value());
  return misses;
}

bool WideRidge::iterate(const ScaledRows& design, const Restrictions& given, const Lanes* y) {
  coefficients_.assign(design.columns, {}), residuals_.assign(design.whole().packs * kLanes, 0.0);
  duals_.assign(rows_.size() + given.constraints(), {}),
      unpenalised_values_.assign(unpenalised_count(), {});
  if (design.intercept()) unpenalised_values_[0] = {design.transform.y_origin};
  Vector misses, imbalances(unpenalised_count());
  for (const Index row : rows_)
    misses.push_back(doubles(y)[row] - (design.intercept() ? unpenalised_values_[0].high : 0));
  misses.insert(misses.end(), given.sides.begin(), given.sides.end());

  for (double first = kNaN, previous = kInfinity;;) {
    const double size = take_step(misses, imbalances),
                 change = find_slopes(design, given, imbalances);
    misses = find_misses(design, given, y);
    if (is_nan(first)) first = size;
    if (size == 0) return true;
    if (!(size < previous / 4)) return size < 1e-20 * first;
    // The error shrinks as it just did.
    if (size < first && size / previous * max(change, size / first) < kEpsilon / 8) return true;
    previous = size;
  }
}

std::optional<Solution> WideRidge::solve(const ScaledRows& design) {
  const Restrictions given = design.scaled_restrictions();
  const Block<Lanes>& rows = design.whole();
  if (!iterate(design, given, rows.y)) return {};
  Solution solution;
  solution.columns = qr.rank.kept;
  solution.coefficients.reserve(solution.columns.size());
  for (const int j : solution.columns)
    solution.coefficients.push_back(given.is_pinned(j) ? Exact{given.pinned[j]} : coefficients_[j]);
  solution.level =
      Level<double>::of(design.start({}), design.transform.y_origin, qr.constant.is_spanned);
  solution.is_projection = false;
  std::ranges::copy(residuals_, doubles(design.kept_residuals()));
  for (const Index row : rows_)
    solution.sse += doubles(rows.weights)[row] * residuals_[row] * residuals_[row];
  return solution;
}

}  // namespace lw::ols
