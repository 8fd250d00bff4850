#include "ols/chunks/merged_rows.hpp"

#include "ols/factor/factorisation.hpp"

namespace lw::ols {

MergedRows::MergedRows(const Options& options, const ChunkSums& sums)
    : RowPasses(options, nullptr, sums.columns, 0), sums_(sums) {
  counts = sums.counts;
  transform = sums.transform;
}

void MergedRows::factor(bool with_y, Triangle& triangle) const {
  triangle.reset(columns, with_y ? columns + 1 : columns, options.method);
  sums_.add_to(triangle, with_y);
}

// The triangle's last column: y in the orthonormal basis, and then the norm of the rest of it.
std::vector<double> MergedRows::z() const {
  std::vector<double> entries(columns + 1);
  for (Index i = 0; i <= columns; ++i) entries[i] = sums_.entry(i, columns);
  return entries;
}

double MergedRows::product(Index place, const std::vector<double>& vector) const {
  double total = 0;
  for (Index i = 0; i <= place; ++i) total += sums_.entry(i, place) * vector[i];
  return total;
}

Start<double> MergedRows::start(std::span<const int> of_columns) const {
  const std::vector<double> y = z();
  const Index ones = place_of(0);
  Start<double> found;
  for (Index i = 0; i <= ones; ++i) found.weight += std::pow(sums_.entry(i, ones), 2);
  const double level = intercept() ? transform.y_origin : 0, from_level = product(ones, y);
  found.shifted = from_level + (level - transform.y_origin) * found.weight;
  found.squares = max(0.0, inner_product(y, y) + level * (2 * from_level + level * found.weight));
  found.spread = sums_.y_varies ? 1 : 0;
  for (const int j : of_columns) found.gradient.push_back(product(place_of(j), y));
  return found;
}

// It goes from known residuals by the triangle: from those of the second pass, or else from y.
Misfit<double> MergedRows::measure(std::span<const int> of_columns,
                                   const DoubleDouble<double>* coefficients,
                                   const TermSizes<double>*) const {
  const bool is_from_y = measured_.empty();
  std::vector<DoubleDouble<double>> steps(columns);
  if (is_from_y && intercept()) steps[0] = {-transform.y_origin};
  for (std::size_t j = 0; j < measured_.size(); ++j)
    steps[j] = {-measured_[j].high, -measured_[j].low};
  for (std::size_t k = 0; k < of_columns.size(); ++k) steps[of_columns[k]] += coefficients[k];
  for (DoubleDouble<double>& step : steps) step = normalised(step);

  Misfit<double> misfit;
  if (!is_from_y) misfit.sse = sums_.misfit.sse;
  for (int j = 0; !is_from_y && j < columns; ++j)
    misfit.sse += DoubleDouble<double>{-2.0} * (steps[j] * normalised(sums_.misfit.pulls[j]));
  for (int j = 1; j < columns; ++j) steps[0] += transform.origin[j] * steps[j];
  std::vector<double> left = is_from_y ? z() : std::vector<double>(columns + 1);
  for (int j = 0; j < columns; ++j) {
    for (Index i = 0; i <= place_of(j); ++i)
      left[i] -= sums_.entry(i, place_of(j)) * steps[j].value();
  }
  misfit.sse = {max(0.0, misfit.sse.value() + inner_product(left, left))};

  const double of_ones = product(place_of(0), left);
  for (const int j : of_columns) {
    DoubleDouble<double> pull = is_from_y ? DoubleDouble<double>{} : sums_.misfit.pulls[j];
    pull += {product(place_of(j), left)};
    pull += exact_product(transform.origin[j], of_ones);
    misfit.pulls.push_back(pull);
  }
  return misfit;
}

double MergedRows::spike_ratio() const { return measured_.empty() ? 0 : worst_ratio(sums_.peaks); }

// The rows are not at hand. One step of refinement still resolves rows that are not too light, and
// otherwise there is no fit.
std::optional<double> MergedRows::solve_by_rotations(const Factorisation& qr,
                                                     DoubleDouble<double>* coefficients) const {
  constexpr double kLightestRoot = 1e-15;
  if (sums_.lightest_root > kLightestRoot * transform.heaviest_root) return {};
  std::fill_n(coefficients, qr.rank.kept.size(), DoubleDouble<double>{kNaN});
  return kNaN;
}

}  // namespace lw::ols
