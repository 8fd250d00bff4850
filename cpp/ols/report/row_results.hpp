// The pass over a fit's residuals: the results of each row, and the sums behind r2 and the skew.
#pragma once

#include "ols/report/residual_sums.hpp"
#include "ols/rows/scaled_rows.hpp"
#include "ols/solve/fit.hpp"

namespace lw::ols {

// In the stored units. Only those of rows with weight mean anything.
void find_final_residuals(const ScaledRows& rows, const Solution& solution,
                          const Block<Lanes>& block, Lanes* residuals);

// In the first `qr.inverse.size` columns of `scratch.work`, which gets room for `spare` more beyond
// those that this needs.
Columns<Lanes> find_orthonormal_rows(const ScaledRows& rows, const Factorisation& qr,
                                     const Block<Lanes>& block, Scratch& scratch, Index spare = 0);
// With that on any fixed effects.
void find_leverage(const ScaledRows& rows, const Block<Lanes>& block, const Columns<Lanes>& q,
                   Lanes* leverage);

struct RowFit {
  double fitted = kNaN, residual = kNaN;
};

// Any row of the panel, by its position. The rows must be held.
RowFit fit_at(const ScaledRows& rows, const Fit& fit, Index position);

// Where the results of the sample's rows go: to each plane that is not null, at their own row.
struct RowPlanes {
  double *fitted = nullptr, *resid = nullptr, *leverage = nullptr;

  static RowPlanes of(const Outputs& outputs, Index offset) {
    const auto plane = [&](Field field) {
      return outputs.wants(field) ? outputs.plane(field) + offset : nullptr;
    };
    return {plane(kFitted), plane(kResid), plane(kLeverage)};
  }
  bool are_wanted() const { return fitted || resid || leverage; }
  void write(Index row, RowFit fit, double hat) const {
    if (fitted) fitted[row] = fit.fitted;
    if (resid) resid[row] = fit.residual;
    if (leverage) leverage[row] = hat;
  }
};

struct ResidualPass {
  FieldSet fields;
  RowPlanes planes;
  // For held rows, their leverage. If it is empty and is needed, it is filled for the next target.
  std::vector<double>& known_leverage;
  // That of Moments. By default it is the heaviest row's residual.
  std::optional<double> centre{};
};

// Makes no pass unless the fields or the planes need one.
ResidualSums<double> pass_over_residuals(const ScaledRows& rows, const Fit& fit,
                                         const ResidualPass& pass);

}  // namespace lw::ols
