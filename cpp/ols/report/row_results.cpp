#include "ols/report/row_results.hpp"

#include "ols/report/prediction.hpp"

namespace lw::ols {
namespace {

// At a row of the panel that is no part of the fit.
RowFit predict_row(const ScaledRows& rows, const Fit& fit, Index row) {
  const Source& source = rows.source;
  const Shift* const shift = rows.has_powers() ? &rows.transform.shift : nullptr;
  const DesignRow entries{source.panel.x, row, source.target, shift};
  const auto scaled = [&](int j) {
    return std::ldexp(entries[j], -rows.transform.exponents[j]) + rows.absorbed_level(j);
  };
  const bool is_chosen = rows.options.singular != Singular::kNan;
  if (!is_chosen && !fit.qr->rank.dependence.determines(scaled)) return {};
  const DoubleDouble<double> fitted =
      entries.dot(rows.columns, [&](int j) { return fit.coefficients[j]; });
  return {fitted.value(), residual_of(source.panel.y(row, source.target), fitted)};
}

// That of the sample's row `i`, in the stored units.
double residual_at(const ScaledRows& rows, const Solution& solution, Index i) {
  const Index pack = i / kLanes;
  const Block<Lanes> block = rows.block(pack / kBlockPacks, rows.scratch());
  Lanes residuals;
  find_final_residuals(rows, solution, block.part(pack % kBlockPacks, 1), &residuals);
  return residuals[i % kLanes];
}

void write_rows(const ScaledRows& rows, const Fit& fit, const Block<Lanes>& block,
                const Lanes* residuals, const double* leverage, const RowPlanes& planes) {
  const Sample& sample = rows.source.sample;
  const double unit = rows.transform.y_unit();
  for (Index pack = 0; pack < block.packs; ++pack) {
    const Index first = (block.first + pack) * kLanes;
    const Lanes fitted = (block.y[pack] - residuals[pack]) * unit, resid = residuals[pack] * unit;
    const Lanes hat = planes.leverage ? Lanes::load(leverage + pack * kLanes) : Lanes(kNaN);
    if (!sample.grouping.order && !any(block.weights[pack] == 0.0)) {
      const Index row = sample.begin + first;
      if (planes.fitted) fitted.store(planes.fitted + row);
      if (planes.resid) resid.store(planes.resid + row);
      if (planes.leverage) hat.store(planes.leverage + row);
      continue;
    }
    for (int lane = 0; lane < kLanes && first + lane < sample.count; ++lane) {
      const Index row = sample.row(first + lane);
      const bool has_weight = block.weights[pack][lane] != 0;
      planes.write(row,
                   has_weight ? RowFit{fitted[lane], resid[lane]} : predict_row(rows, fit, row),
                   block.usable[pack][lane] != 0 ? hat[lane] : kNaN);
    }
  }
}

}  // namespace

void find_final_residuals(const ScaledRows& rows, const Solution& solution,
                          const Block<Lanes>& block, Lanes* residuals) {
  if (rows.is_held()) {
    std::copy_n(rows.kept_residuals() + block.first, block.packs, residuals);
  } else {
    ExactResiduals<Lanes> exact;
    const double* const bound = is_nan(solution.row_bound) ? nullptr : &solution.row_bound;
    find_residuals(block, solution.columns, solution.measured.data(), bound, exact.data());
    for (Index i = 0; i < block.packs; ++i) residuals[i] = exact.data()[i].high;
  }
  const std::span<const int> moved = std::span(solution.columns).first(solution.step.size());
  update_residuals(block, rows.centred(moved), solution.step.data(), residuals);
}

Columns<Lanes> find_orthonormal_rows(const ScaledRows& rows, const Factorisation& qr,
                                     const Block<Lanes>& block, Scratch& scratch, Index spare) {
  Lanes* const memory = scratch.work.reserve((2 * qr.inverse.size + spare) * kBlockStride);
  return orthonormal_rows(block, rows.centred(qr.rank.kept), qr.inverse, memory, kBlockStride);
}

void find_leverage(const ScaledRows& rows, const Block<Lanes>& block, const Columns<Lanes>& q,
                   Lanes* leverage) {
  const double* const on_effects = rows.absorbed ? rows.absorbed->leverage : nullptr;
  for (Index i = 0; i < block.packs; ++i)
    leverage[i] = on_effects ? Lanes::load(on_effects + (block.first + i) * kLanes) : Lanes(0.0);
  add_leverage(block, q, leverage);
}

RowFit fit_at(const ScaledRows& rows, const Fit& fit, Index position) {
  if (!fit.exists()) return {};
  const Sample& sample = rows.source.sample;
  const Index i = position - sample.begin;
  if (i >= sample.count || doubles(rows.whole().weights)[i] == 0)
    return predict_row(rows, fit, sample.grouping.row(position));
  const double residual = residual_at(rows, fit.solution, i), unit = rows.transform.y_unit();
  return {(doubles(rows.whole().y)[i] - residual) * unit, residual * unit};
}

ResidualSums<double> pass_over_residuals(const ScaledRows& rows, const Fit& fit,
                                         const ResidualPass& pass) {
  const Sample& sample = rows.source.sample;
  const RowPlanes& planes = pass.planes;
  if (!fit.exists()) {
    for (Index i = 0; planes.are_wanted() && i < sample.count; ++i)
      planes.write(sample.row(i), {}, kNaN);
    return {};
  }
  const bool wants_squares = pass.fields & kFromSquares;
  const bool wants_moments = pass.fields & only_field(kResidSkew);
  if (!wants_squares && !planes.are_wanted()) return {};

  const Solution& solution = fit.solution;
  const double scale = rows.transform.heaviest_root / std::sqrt(solution.sse);
  double centre = pass.centre.value_or(0);
  if (wants_moments && !pass.centre) centre = residual_at(rows, solution, rows.counts.heaviest_row);
  std::vector<double>& known = pass.known_leverage;
  const bool finds_leverage = planes.leverage && known.empty();
  const bool keeps_leverage = finds_leverage && rows.is_held() && rows.source.panel.targets > 1;
  if (keeps_leverage) known.resize(rows.whole().packs * kLanes);

  const auto add = [&](ResidualSums<Lanes>& sums, const Block<Lanes>& block, Scratch& scratch) {
    Lanes residuals[kBlockPacks], found[kBlockPacks];
    find_final_residuals(rows, solution, block, residuals);
    if (wants_squares) sums.add_squares(block, residuals, solution.level, solution.is_projection);
    const auto relevance_of = [&](Index pack) { return sample.relevance_of(block.first + pack); };
    if (wants_moments) sums.add_moments(block, residuals, centre, scale, relevance_of);
    if (!planes.are_wanted()) return;

    double* const leverage = known.empty() ? doubles(found) : &known[block.first * kLanes];
    if (finds_leverage)
      find_leverage(rows, block, find_orthonormal_rows(rows, *fit.qr, block, scratch), found);
    if (keeps_leverage) std::copy_n(doubles(found), block.packs * kLanes, leverage);
    write_rows(rows, fit, block, residuals, leverage, planes);
  };
  ResidualSums<Lanes> empty;
  ResidualSums<double> total;
  rows.sum_strands(empty, add, total);
  return total;
}

}  // namespace lw::ols
