// A ridge, constraints and bounds, on the triangle of a dense design.
#include "dense/design.hpp"

namespace lw {

// `z` takes the triangle's last column, if that is a response.
void Design::read_triangle(const Triangle& from, UnitTriangle<kAnyRegressors, double>& to,
                           double* z) const {
  const int first = !intercept_;
  std::vector<double> row(columns_);
  std::vector<Rotation<double>> rotations(columns_);
  for (int i = 1; i < columns_; ++i) {
    if (i % 32 == 0) check_interrupt();
    for (int j = i; j < columns_; ++j) row[j] = from(i - first, j - first);
    to.add_row(row.data(), i, 1, rotations.data());
    if (z) to.add_response(from(i - first, columns_), i, rotations.data(), z);
    if (intercept_) to.g[to.at.pair(0, i)] = origin[i] + from(0, i) / from(0, 0);
  }
  if (intercept_) to.d[0] = Pivot<double>::of(from(0, 0) * from(0, 0));
}

void Design::restrict(Restrictions scaled) {
  Restricted& restriction = restricted.emplace(std::move(scaled));
  UnitTriangle<kAnyRegressors, double> stacked({columns_ - 1});
  read_triangle(all_, stacked, nullptr);
  restriction.stacking.add_rows(restriction.given, stacked);

  const int first = !intercept_;
  restriction.r.assign(Index(columns_) * columns_, 0.0);
  if (intercept_) std::copy_n(all_.data(), columns_, restriction.r.data());
  for (int i = 1; i < columns_; ++i) {
    const double root = stacked.d[i].reciprocal > 0 ? std::sqrt(stacked.d[i].value) : 0;
    for (int j = i; j < columns_; ++j)
      restriction.r[Index(i - first) * columns_ + j - first] =
          j == i ? root : root * stacked.u(i, j);
  }
  find_rank(restriction.r.data());
  invert(restriction.r.data());
  project();
}

void Design::project() {
  Restricted& restriction = *restricted;
  const auto& constraints = restriction.stacking.constraints.rows;
  const Index size = kept.size();
  restriction.whole_t = t;
  restriction.normals = OrthogonalRows<kAnyRegressors, double>({int(size)});
  std::ranges::fill(restriction.normals.metric, 1.0);
  restriction.normals.assign(constraints.count(), [&](int c, double* row) {
    check_interrupt();
    for (Index i = intercept_; i < size; ++i) {
      const double entry = constraints.row(c)[kept[i]];
      for (Index k = 0; entry != 0 && k < size; ++k) row[k + 1] += entry * t[i * size + k];
    }
  });
  if (constraints.count() == 0) return;
  std::vector<double> row(size + 1);
  for (Index i = 0; i < size; ++i) {
    for (Index k = 0; k < size; ++k)
      row[k + 1] = unless(restriction.given.is_pinned(kept[i]), t[i * size + k]);
    restriction.normals.remove(row.data());
    std::copy_n(row.data() + 1, size, &t[i * size]);
  }
  for (Index k = 0; restriction.stacking.constraints.is_graded() && k < size; ++k) {
    row.assign(columns_, 0.0);
    for (Index i = 0; i < size; ++i) row[kept[i]] = t[i * size + k];
    restriction.stacking.constraints.substitute(row.data(), false);
    for (Index i = 0; i < size; ++i) t[i * size + k] = row[kept[i]];
  }
  t_is_triangular = false;
  rank -= constraints.count();
  find_g();
}

bool Design::hold_bounds(const Lanes* y) {
  Restrictions holding = restricted->given;
  BoundedFit<double> fit(columns_ - 1);
  std::vector<double> z(columns_), slopes(columns_);
  add_rows(reduced_, y);
  read_triangle(reduced_, fit.design, z.data());
  restricted->stacking.add_rows(holding, fit.design);
  restricted->stacking.add_rows(holding, fit.design, z.data());
  fit.prepare(holding, [&](int j) { return std::ranges::count(dependence.dropped, j) > 0; });
  fit.solve(z.data(), true, slopes.data());
  for (int j = 1; j < columns_; ++j) {
    if (!is_finite(slopes[j])) return false;
    if (fit.is_held(j)) holding.hold(j, slopes[j]);
    if (slopes[j] == holding.low[j] || slopes[j] == holding.high[j]) holding.pinned[j] = slopes[j];
  }

  // Bounds identify nothing, so what is reported of the design stays.
  auto reported = std::tuple(dependence, condition_number, rank);
  restrict(holding);
  if (!dependence.dropped.empty()) {
    // Dropping a column would set its slope to 0, which could push another past its bound.
    for (const int j : dependence.dropped) holding.hold(j, slopes[j]);
    restrict(std::move(holding));
  }
  std::tie(dependence, condition_number, rank) = std::move(reported);
  return true;
}

}  // namespace lw
