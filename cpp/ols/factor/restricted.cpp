// A ridge, constraints and bounds, on the triangle of a design.
#include "ols/factor/factorisation.hpp"

namespace lw::ols {
namespace {

using UnitDesign = UnitTriangle<kAnyRegressors, double>;

// `z` takes the triangle's side, unless it is null.
void read_triangle(const RowPasses& rows, const Triangle& from, UnitDesign& to, double* z) {
  constexpr int kRowsPerCheck = 32;
  const int columns = rows.columns, first = rows.intercept() ? 0 : 1;
  std::vector<double> row(columns);
  std::vector<Rotation<double>> rotations(columns);
  for (int i = 1; i < columns; ++i) {
    if (i % kRowsPerCheck == 0) check_interrupt();
    for (int j = i; j < columns; ++j) row[j] = from(i - first, j - first);
    to.add_row(row.data(), i, 1, rotations.data());
    if (z) to.add_response(from(i - first, columns), i, rotations.data(), z);
    if (rows.intercept())
      to.g[to.at.pair(0, i)] = rows.transform.origin[i] + from(0, i) / from(0, 0);
  }
  if (rows.intercept()) to.d[0] = Pivot<double>::of(from(0, 0) * from(0, 0));
}

Stacked stack(const RowPasses& rows, const Triangle& triangle, Restrictions scaled) {
  const int columns = rows.columns, first = rows.intercept() ? 0 : 1;
  Stacked stacked(std::move(scaled));
  UnitDesign design({columns - 1});
  read_triangle(rows, triangle, design, nullptr);
  stacked.stacking.add_rows(stacked.given, design);

  stacked.r.assign(Index{columns} * columns, 0.0);
  if (rows.intercept()) std::copy_n(triangle.data(), columns, stacked.r.data());
  for (int i = 1; i < columns; ++i) {
    const double root = design.d[i].reciprocal > 0 ? std::sqrt(design.d[i].value) : 0;
    double* const row = &stacked.r[Index{i - first} * columns];
    for (int j = i; j < columns; ++j) row[j - first] = j == i ? root : root * design.u(i, j);
  }
  return stacked;
}

// Takes the directions that the constraints fix out of the inverse.
void project(const RowPasses& rows, std::span<const int> kept, Stacked& stacked,
             Inverse<double>& inverse) {
  const auto& constraints = stacked.stacking.constraints;
  const Index size = inverse.size;
  std::vector<double>& t = inverse.t;
  stacked.whole_t = t;
  stacked.normals = OrthogonalRows<kAnyRegressors, double>({int(size)});
  std::ranges::fill(stacked.normals.metric, 1.0);
  stacked.normals.assign(constraints.count(), [&](int c, double* row) {
    check_interrupt();
    for (Index i = rows.intercept(); i < size; ++i) {
      const double entry = constraints.rows.row(c)[kept[i]];
      for (Index k = 0; entry != 0 && k < size; ++k) row[k + 1] += entry * t[i * size + k];
    }
  });
  if (constraints.count() == 0) return;

  std::vector<double> row(size + 1);
  for (Index i = 0; i < size; ++i) {
    for (Index k = 0; k < size; ++k)
      row[k + 1] = unless(stacked.given.is_pinned(kept[i]), t[i * size + k]);
    stacked.normals.remove(row.data());
    std::copy_n(row.data() + 1, size, &t[i * size]);
  }
  for (Index k = 0; constraints.is_graded() && k < size; ++k) {
    row.assign(rows.columns, 0.0);
    for (Index i = 0; i < size; ++i) row[kept[i]] = t[i * size + k];
    constraints.substitute(row.data(), false);
    for (Index i = 0; i < size; ++i) t[i * size + k] = row[kept[i]];
  }
  inverse.is_triangular = false;
  inverse.find_g(rows.centred(kept), rows.intercept());
}

Rank find_rank_without(const RowPasses& rows, const Stacked& stacked, const ColumnSet& left_out,
                       FactorMemory& memory) {
  const Index columns = rows.columns;
  memory.reduced.reset(columns, columns, rows.options.method);
  memory.reduced.add_rows(columns, [&](Index place, Index first, Index count, double* to) {
    const Index j = rows.intercept() ? place : place + 1;
    const bool is_used = j < columns && !left_out[j];
    for (Index i = 0; i < count; ++i)
      to[i] = only(is_used, stacked.r[(first + i) * columns + place]);
  });
  return find_rank(rows, memory.reduced.data(), left_out, memory);
}

// As the rank rule has it: the data were rounded about zero, before any level was taken out.
std::vector<double> rounding_of_columns(const RowPasses& rows, const UnitDesign& design) {
  const double tolerance = rank_tolerance(rows.counts.effective_rows);
  const double root_of_weights = std::sqrt(design.d[0].value);
  std::vector<double> rounding(rows.columns);
  for (int j = 1; j < rows.columns; ++j) {
    const double norm = std::sqrt(design.norm(j)) + root_of_weights * rows.absorbed_level(j);
    rounding[j] = rows.options.precision.tolerance_of(j, tolerance) * norm;
  }
  return rounding;
}

// Turns each bound that holds its slope into a constraint. Returns the slopes that are held at zero
// and can simply be left out, which they cannot where other constraints are solved for them.
ColumnSet hold_at_bounds(const BoundedFit<double>& fit, const std::vector<double>& slopes,
                         Restrictions& holding) {
  const bool may_leave_out = holding.constraints() == 0;
  ColumnSet is_zero(holding.columns);
  for (int j = 1; j < holding.columns; ++j) {
    const bool is_at_bound = slopes[j] == holding.low[j] || slopes[j] == holding.high[j];
    // Beside constraints, holding one that they determine would repeat them.
    const bool is_held = fit.is_held(j) || (is_at_bound && may_leave_out);
    if (is_held && slopes[j] == 0 && may_leave_out) {
      is_zero[j] = true;
    } else if (is_held) {
      holding.hold(j, slopes[j]);
    }
    if (is_at_bound) holding.pinned[j] = slopes[j];
  }
  return is_zero;
}

}  // namespace

Factorisation factorise_restricted(const RowPasses& rows, FactorMemory& memory) {
  const Rank of_data =
      rows.intercept() ? Rank{} : find_rank(rows, memory.triangle.data(), {}, memory);
  Factorisation qr = factorise_stacked(rows, memory);
  qr.constant = find_constant(rows, of_data, memory);
  return qr;
}

Factorisation factorise_stacked(const RowPasses& rows, FactorMemory& memory) {
  Factorisation qr;
  Stacked& stacked = qr.stacked.emplace(stack(rows, memory.triangle, rows.scaled_restrictions()));
  qr.rank = find_rank(rows, stacked.r.data(), {}, memory);
  qr.inverse = invert(rows, stacked.r.data(), qr.rank.kept, memory);
  project(rows, qr.rank.kept, stacked, qr.inverse);
  qr.rank.value -= stacked.stacking.constraints.count();
  return qr;
}

std::optional<Factorisation> factorise_within_bounds(const RowPasses& rows, FactorMemory& memory,
                                                     std::span<const double> start) {
  Triangle& triangle = memory.triangle;
  Restrictions holding = rows.scaled_restrictions();
  if (!start.empty()) holding.start.assign(start.begin(), start.end());
  BoundedFit<double> fit(rows.columns - 1);
  std::vector<double> z(rows.columns), slopes(rows.columns);
  read_triangle(rows, triangle, fit.design, z.data());
  triangle.drop_sides();

  // The rank, the condition and the constant are those of the whole design.
  Factorisation qr;
  const bool has_more_rows = holding.spared_rows() > 0;
  if (!rows.intercept() || !has_more_rows) qr.rank = find_rank(rows, triangle.data(), {}, memory);
  qr.constant = find_constant(rows, qr.rank, memory);
  Stacked stacked = stack(rows, triangle, holding);
  if (has_more_rows) qr.rank = find_rank(rows, stacked.r.data(), {}, memory);
  qr.rank.value -= holding.constraints();
  const bool has_full_rank = qr.rank.is_full();

  stacked.stacking.add_rows(holding, fit.design);
  stacked.stacking.add_rows(holding, fit.design, z.data());
  ColumnSet is_dependent(rows.columns);
  for (const int j : qr.rank.dependence.dropped) is_dependent[j] = true;
  fit.prepare(holding, [&](int j) { return is_dependent[j]; });
  fit.solve(z.data(), true, slopes.data());
  if (!std::ranges::all_of(slopes, [](double slope) { return is_finite(slope); })) return {};

  // In a single fit, only what the bounds leave undetermined counts as a dependence.
  if (rows.options.is_single_fit && !has_full_rank) {
    FixedSlopes search(fit.design, holding, slopes, rounding_of_columns(rows, fit.design));
    do {
      qr.rank.dependence = find_rank_without(rows, stacked, search.is_fixed(), memory).dependence;
    } while (search.free_more(is_dependent, qr.rank.dependence.dropped));
  }

  const ColumnSet is_zero = hold_at_bounds(fit, slopes, holding);
  stacked = stack(rows, triangle, holding);
  if (has_full_rank) {
    std::erase_if(qr.rank.kept, [&](int j) { return is_zero[j]; });
  } else {
    Rank solved = find_rank_without(rows, stacked, is_zero, memory);
    if (!solved.is_full()) {
      // Dropping a column would set its slope to 0, which could push another past its bound.
      for (const int j : solved.dependence.dropped) holding.hold(j, slopes[j]);
      stacked = stack(rows, triangle, std::move(holding));
      solved = find_rank_without(rows, stacked, is_zero, memory);
    }
    qr.rank.kept = std::move(solved.kept);
    qr.rank.kept_condition = solved.kept_condition;
  }
  qr.inverse = invert(rows, stacked.r.data(), qr.rank.kept, memory);
  project(rows, qr.rank.kept, stacked, qr.inverse);
  stacked.bounded_slopes = std::move(slopes);
  qr.stacked = std::move(stacked);
  return qr;
}

}  // namespace lw::ols
