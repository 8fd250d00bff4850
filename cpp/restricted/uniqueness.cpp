#include "restricted/uniqueness.hpp"

#include "base/tolerances.hpp"

namespace lw {

// Another fit is as good if the step to it changes no fitted value, and takes the slopes at a bound
// only inward. Looking for such a step, of length 1, is itself a fit within bounds. The slopes that
// it frees may then move either way, and the search goes on among the rest.
ColumnSet fixed_by_bounds(const UnitTriangle<kAnyRegressors, double>& design,
                          const ColumnSet& is_dependent, const Restrictions& given,
                          const std::vector<double>& slopes, const Precision& precision) {
  const int columns = given.columns, regressors = columns - 1;
  std::vector<double> norms(columns), inward(columns), step(columns);
  double size = 0;
  for (int j = 1; j < columns; ++j) {
    const double centred = design.centred_norm(j), whole = design.norm(j);
    norms[j] = centred > kRoundingOfSquares * whole ? std::sqrt(centred)
               : whole > 0                          ? std::sqrt(whole)
                                                    : 1;
    size += abs(slopes[j]) * std::sqrt(centred);
  }
  ColumnSet is_fixed(columns);
  for (int j = 1; j < columns; ++j) {
    const double above = slopes[j] - given.low[j], below = given.high[j] - slopes[j];
    is_fixed[j] =
        min(above, below) * norms[j] <= 1e-11 * size;  // in an exact fit nothing holds it there
    inward[j] = above < below ? norms[j] : -norms[j];
  }

  for (bool has_freed = true; has_freed;) {
    std::vector<double> bounds(2 * regressors), row(columns), z(columns);
    for (int j = 1; j < columns; ++j) {
      row[j] = only(is_fixed[j], inward[j]);
      bounds[j - 1] = row[j] > 0 ? 0 : -kInfinity,
                 bounds[regressors + j - 1] = row[j] < 0 ? 0 : kInfinity;
    }
    const Restrictions directions(regressors, {}, {}, bounds);
    BoundedFit<double> fit(regressors);
    std::vector<Rotation<double>> rotations(columns);
    fit.design.assign(design);
    fit.design.add_row(row.data(), 1, 1, rotations.data());
    fit.design.add_response(1.0, 1, rotations.data(), z.data());
    fit.prepare(directions, [&](int j) { return is_dependent[j]; });
    fit.solve(z.data(), true, step.data());

    double squares = 0, length = 0;
    double rounding = 0;  // a step that moves the fitted values by less does not change them
    for (int j = 1; j < columns; ++j) {
      squares += std::pow(design.times(j, step.data()), 2) * design.d[j].reciprocal;
      length += abs(step[j]) * norms[j];
      if (precision.is_float32(j))
        rounding += precision.float32_tolerance() * abs(step[j]) * std::sqrt(design.norm(j));
    }
    if (is_nan(length)) return ColumnSet(columns);
    rounding += kUnchangedFit * length;
    has_freed = false;
    for (int j = 1; std::sqrt(squares) < rounding && j < columns; ++j) {
      if (is_fixed[j] && step[j] * inward[j] > 1e-7) is_fixed[j] = false, has_freed = true;
    }
  }
  return is_fixed;
}

}  // namespace lw
