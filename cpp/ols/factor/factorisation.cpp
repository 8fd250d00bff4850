#include "ols/factor/factorisation.hpp"

#include "linalg/svd.hpp"
#include "model/statistics.hpp"

namespace lw::ols {
namespace {

bool every_column(int) { return true; }

// x is a multiple of u + offset, so the triangle of its powers is that of u's times binomials.
double condition_of_raw_powers(const RowPasses& rows, const double* r, ScaledTriangle& scaled) {
  const Index columns = rows.columns;
  const double offset = rows.raw_shift().offset, reach = std::max(1.0, abs(offset));
  const std::vector<double> binomials = binomial_triangle(rows.columns, offset / reach);
  std::vector<double> raw(columns * columns, 0.0);
  for (Index k = 0; k < columns; ++k) {
    const double size = std::ldexp(std::pow(reach, -k), rows.transform.exponents[k]);
    for (Index i = 0; i <= k; ++i) {
      const double of_origin = i == 0 ? r[0] * rows.transform.origin[k] : 0;
      const double entry = (r[i * columns + k] + of_origin) * size;
      for (Index j = k; j < columns; ++j)
        raw[i * columns + j] += entry * binomials[k * columns + j];
    }
  }
  scaled.assign(rows.columns, every_column, [&](int i, int j) { return raw[i * columns + j]; });
  return scaled.condition_number();
}

// Of the columns as the user gave them, or of what fixed effects leave of those. Gives nothing
// where that is the condition number of what is solved.
std::optional<double> other_condition(const RowPasses& rows, const double* r,
                                      ScaledTriangle& scaled) {
  const Index columns = rows.columns;
  if (rows.has_powers()) return condition_of_raw_powers(rows, r, scaled);
  if (rows.absorbed) {
    scaled.assign(rows.columns, every_column,
                  [&](int i, int j) { return i == 0 && j > 0 ? 0 : r[i * columns + j]; });
    return scaled.condition_number();
  }
  if (rows.options.x_origin == 0) return {};
  const double first_date = std::ldexp(rows.options.x_origin, -rows.transform.exponents[1]);
  const double mean = first_date + rows.transform.origin[1] + r[1] / r[0];
  return condition_of_line(mean, std::pow(r[columns + 1] / r[0], 2));
}

// As an independent check on the triangular inverse.
Inverse<double> invert_by_svd(const RowPasses& rows, const TriangleView& r,
                              Centred<double> centred) {
  const Index size = r.size;
  Inverse<double> inverse;
  inverse.is_triangular = false;
  inverse.find_norms(r, size);
  std::vector<double>& t = inverse.t;
  t.assign(size * size, 0.0);
  for (Index i = 0; i < size; ++i) {
    for (Index j = i; j < size; ++j) t[i * size + j] = r(i, j) / inverse.norms[j];
  }
  const Svd svd(t.data(), size, size, rank_tolerance(rows.counts.effective_rows));
  for (Index i = 0; i < size; ++i) {
    for (Index k = 0; k < size; ++k)
      t[i * size + k] = svd.v(i, k) / (svd.values()[k] * inverse.norms[i]);
  }
  inverse.find_rounding();
  inverse.find_g(centred, rows.intercept());
  return inverse;
}

}  // namespace

Rank find_rank(const RowPasses& rows, const double* r, const ColumnSet& left_out,
               FactorMemory& memory) {
  const Options& options = rows.options;
  const double tolerance = rank_tolerance(rows.counts.effective_rows);
  const int first = rows.intercept() ? 0 : 1;
  const auto is_used = [&](int j) { return j >= first && (left_out.empty() || !left_out[j]); };
  ScaledTriangle& scaled = memory.scaled;
  scaled.assign(rows.columns, is_used, [&](int i, int j) {
    const double level = i == 0 ? rows.transform.origin[j] + rows.absorbed_level(j) : 0;
    return r[Index{i - first} * rows.columns + j - first] + (i == 0 ? r[0] * level : 0);
  });

  Rank rank;
  const double bound = options.method == Method::kAuto ? scaled.condition_bound() : kInfinity;
  if (is_clearly_full(bound, options.precision.loosest(tolerance))) {
    note_path<"full rank without an SVD">();
    rank.kept_condition = bound;
    if (memory.wants_condition) rank.condition_number = scaled.condition_number();
  } else {
    rank.kept_condition = scaled.condition_number(tolerance);
    scaled.even_out(tolerance, options.precision);
    using Keep = ScaledTriangle::Keep;
    const Keep keep = options.singular == Singular::kDrop ? Keep::kEarliest : Keep::kBest;
    rank.dependence = scaled.find_dependence(tolerance, keep);
    rank.condition_number = rank.is_full() ? rank.kept_condition : kInfinity;
  }
  if (memory.wants_condition && rank.is_full())
    rank.condition_number = other_condition(rows, r, scaled).value_or(rank.condition_number);

  rank.kept.reserve(rows.columns);
  for (int j = 0; j < rows.columns; ++j) {
    if (is_used(j)) rank.kept.push_back(j);
  }
  for (const int j : rank.dependence.dropped) std::erase(rank.kept, j);
  rank.value = double(rank.kept.size()) + (rows.absorbed ? rows.absorbed->rank - 1 : 0);
  return rank;
}

Constant find_constant(const RowPasses& rows, const Rank& rank, FactorMemory& memory) {
  if (rows.intercept()) return {.is_spanned = true, .slopes = {}};
  const Triangle& r = memory.triangle;
  const Precision& precision = rows.options.precision;
  const int ones = rows.columns - 1;
  const double tolerance = rank_tolerance(rows.counts.effective_rows);
  const double loosest = precision.loosest(tolerance);
  Constant constant{.is_spanned = false, .slopes = std::vector<double>(rows.columns)};
  double squares = 0;
  for (int i = 0; i <= ones; ++i) squares += r(i, ones) * r(i, ones);
  const double left = abs(r(ones, ones)) / std::sqrt(squares);
  if (rank.is_full() && clearly_lacks_constant(left, rank.kept_condition, loosest, rows.columns))
    return constant;

  ScaledTriangle& scaled = memory.scaled;
  scaled.assign(rows.columns, every_column, [&](int i, int j) { return r(i, j); });
  scaled.even_out(tolerance, loosest,
                  [&](int place) { return precision.tolerance_of(place + 1, tolerance); });
  constant.is_spanned = scaled.rank(tolerance) <= rank.value;
  if (!constant.is_spanned || !rank.is_full()) return constant;
  for (int i = 0; i < ones; ++i) constant.slopes[i + 1] = r(i, ones);
  solve_triangular(r.view(ones), 1, constant.slopes.data() + 1);
  return constant;
}

Inverse<double> invert(const RowPasses& rows, const double* whole, std::span<const int> kept,
                       FactorMemory& memory) {
  const Index size = std::ssize(kept);
  const int first = rows.intercept() ? 0 : 1;
  TriangleView r{whole, size, rows.columns};
  if (size < rows.columns - first) {
    memory.reduced.reset(size, size, rows.options.method);
    memory.reduced.add_rows(rows.columns, [&](Index place, Index top, Index count, double* to) {
      for (Index i = 0; i < count; ++i) to[i] = r(top + i, kept[place] - first);
    });
    r = memory.reduced.view(size);
  }
  if (rows.options.method == Method::kSvd) return invert_by_svd(rows, r, rows.centred(kept));
  Inverse<double> inverse;
  inverse.invert(r, rows.centred(kept), rows.intercept());
  return inverse;
}

Factorisation factorise(const RowPasses& rows, FactorMemory& memory) {
  const double* const r = memory.triangle.data();
  Factorisation qr;
  qr.rank = find_rank(rows, r, {}, memory);
  qr.constant = find_constant(rows, qr.rank, memory);
  qr.inverse = invert(rows, r, qr.rank.kept, memory);
  return qr;
}

}  // namespace lw::ols
