#include "ols/solve/some_columns.hpp"

#include <stdexcept>

#include "ols/solve/fit.hpp"

namespace lw::ols {
namespace {

std::optional<Options> options_of(const ScaledRows& rows, std::span<const int> regressors) {
  Options options = rows.options;
  std::vector<int> float32_positions;
  for (int position = 0; position < std::ssize(regressors); ++position) {
    if (options.precision.is_float32(regressors[position])) float32_positions.push_back(position);
  }
  options.precision = Precision(std::move(float32_positions));
  try {
    options.restrictions = std::make_shared<const std::vector<Restrictions>>(
        1, rows.restrictions->of_slopes(regressors));
  } catch (const std::invalid_argument&) {  // they meet the constraints only up to rounding
    return {};
  }
  return options;
}

}  // namespace

std::optional<FitOfSome> fit_some_columns(const ScaledRows& rows, std::span<const int> regressors) {
  if (regressors.empty()) return {};
  const std::optional<Options> options = options_of(rows, regressors);
  if (!options) return {};
  RowMemory row_memory;
  const ScaledRows some(rows, regressors, *options, row_memory);
  FactorMemory factor_memory(*options, false);
  std::optional<Factorisation> qr = factorise_rows(some, factor_memory);
  if (!qr) return {};

  FitOfSome fit{.solution = refine(some, *qr),
                .kept = std::move(qr->rank.kept),
                .inverse = std::move(qr->inverse),
                .kept_condition = qr->rank.kept_condition,
                .is_unique = qr->rank.is_full()};
  for (std::vector<int>* columns : {&fit.solution.columns, &fit.kept}) {
    for (int& j : *columns) j = j == 0 ? 0 : regressors[j - 1];
  }
  std::copy_n(some.kept_residuals(), rows.whole().packs, rows.kept_residuals());
  return fit;
}

}  // namespace lw::ols
