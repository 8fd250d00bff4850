// The results of a solved regression that do not belong to a row.
#include <numeric>
#include <utility>

#include "dense/regression.hpp"
#include "model/moments.hpp"
#include "model/statistics.hpp"

namespace lw {

double Regression::skew() const {
  const Lanes* const residuals = refinement_.residuals();
  const Lanes centre = doubles(residuals)[design_.heaviest_row];
  const Lanes scale =
      doubles(design_.root_weights())[design_.heaviest_row] / std::sqrt(refinement_.sse);
  const Lanes* const ones = design_.column(0);
  Moments<Lanes> sums;
  for (Index i = 0, packs = design_.packs(); i < packs; ++i) {
    sums.add((residuals[i] - centre) * scale,
             sample_.relevance ? ones[i] * sample_.relevance_of(i) : ones[i]);
  }
  const Moments<double> all{sum(sums.count), sum(sums.first), sum(sums.second), sum(sums.third)};
  return all.skew(refinement_.sse, refinement_.total);
}

void Regression::find_errors(bool whole) {
  const Index columns = design_.columns(), size = design_.kept.size();
  const auto exponent = [&](int j) { return y_exponent_ - design_.exponents[j]; };
  if (covariance_.is_robust() || !std::exchange(has_classical_matrix_, true)) {
    covariance_.compute(design_, sample_, refinement_.residuals(),
                        whole ? Covariance::kWhole : Covariance::kDiagonal, kept_matrix_);
  }
  for (Index a = 0; a < size; ++a) {
    const int i = design_.kept[a];
    if (kept_matrix_[a * size + a] < 0) kept_matrix_[a * size + a] = kNaN;  // of two-way clusters
    spread_[i] = std::ldexp(std::sqrt(kept_matrix_[a * size + a]), exponent(i));
    for (Index b = 0; whole && b < size; ++b) {
      const int j = design_.kept[b], shift = exponent(i) + exponent(j);
      const double entry = kept_matrix_[a * size + b];
      matrix_[i * columns + j] = shift == 0 ? entry : std::ldexp(entry, shift);
    }
  }
}

// For a noise of 1.
void Regression::find_root() {
  const Index columns = design_.columns(), size = design_.kept.size();
  const std::vector<double>& kept = is_minimised() ? design_.g : design_.t;
  for (Index a = 0; a < size; ++a) {
    const int i = design_.kept[a], exponent = y_exponent_ - design_.exponents[i];
    for (Index k = 0; k < size; ++k) {
      const double entry = kept[a * size + k];
      root_[i * columns + k] = exponent == 0 ? entry : std::ldexp(entry, exponent);
    }
  }
}

void Regression::report_root(const Outputs& outputs, Index offset, double noise) {
  const Index columns = design_.columns(), size = has_fit() ? design_.kept.size() : 0;
  const bool with_filling = outputs.wants(kFilling);
  if (with_filling && has_fit())
    covariance_.compute(design_, sample_, refinement_.residuals(), Covariance::kFilling, filling_);
  for (Index i = 0; i < columns; ++i) {
    outputs.plane(kOrigin, i)[offset] =
        has_fit() && !is_minimised() ? std::ldexp(design_.origin[i], design_.exponents[i]) : 0;
    for (Index k = 0; k < columns; ++k) {
      outputs.plane(kRoot, i * columns + k)[offset] = noise * root_[i * columns + k];
      if (with_filling)
        outputs.plane(kFilling, i * columns + k)[offset] =
            i < size && k < size ? filling_[i * size + k] : 0;
    }
  }
}

// Projects the solution, and its covariance, off the null space.
void Regression::minimise_norm(bool with_errors) {
  const Index columns = design_.columns();
  std::vector<std::vector<double>> basis;
  const auto project = [&](double* vector, Index step) {
    for (int pass = 0; pass < 2; ++pass) {  // Gram-Schmidt needs two
      for (const std::vector<double>& direction : basis) {
        double along = 0;
        for (Index j = 0; j < columns; ++j) along += direction[j] * vector[j * step];
        for (Index j = 0; j < columns; ++j) vector[j * step] -= along * direction[j];
      }
    }
  };
  for (std::vector<double> direction : design_.dependence.null_vectors) {
    for (Index j = 0; j < columns; ++j)
      direction[j] = std::ldexp(direction[j], -design_.exponents[j]);
    project(direction.data(), 1);
    const double norm = std::accumulate(direction.begin(), direction.end(), 0.0,
                                        [](double a, double b) { return std::hypot(a, b); });
    for (double& entry : direction) entry /= norm;
    basis.push_back(direction);
  }
  project(coefficients_.data(), 1);
  for (Index j = 0; j < columns; ++j) solution_[j] = {coefficients_[j]};
  if (!with_errors) return;
  for (Index j = 0; j < columns; ++j) project(&matrix_[j * columns], 1);
  for (Index j = 0; j < columns; ++j) project(&matrix_[j], columns);
  for (Index k = 0; !root_.empty() && k < columns; ++k) project(&root_[k], columns);
  for (Index j = 0; j < columns; ++j) {
    if (design_.dependence.involves(j)) spread_[j] = std::sqrt(matrix_[j * columns + j]);
  }
}

void Regression::blank_undetermined() {
  const Index columns = design_.columns();
  for (Index j = 0; j < columns; ++j) {
    if (!design_.dependence.involves(j)) continue;
    coefficients_[j] = spread_[j] = kNaN;
    for (Index i = 0; !matrix_.empty() && i < columns; ++i)
      matrix_[i * columns + j] = matrix_[j * columns + i] = kNaN;
  }
}

void Regression::report(const Outputs& outputs, Index offset) {
  const Index columns = design_.columns();
  const auto put = [&](Field field, Index plane, double value) {
    if (outputs.wants(field))
      std::memcpy(outputs.plane(field, plane) + offset, &value, sizeof value);
  };
  const bool with_errors = has_fit() && outputs.wants_errors();
  const bool undetermined = status_ == kSingular && !options_.min_norm;
  const bool whole = outputs.wants(kCoefCov) || options_.min_norm;
  spread_.assign(columns, 0.0);
  matrix_.assign(whole ? columns * columns : 0, 0.0);
  coefficients_.resize(columns);
  for (Index j = 0; j < columns; ++j) coefficients_[j] = solution_[j].high;
  if (const Restrictions* given = options_.restrictions_of(group_); given && given->has_bounds()) {
    for (Index j = 1; j < columns; ++j)
      coefficients_[j] = min(given->high[j], max(given->low[j], coefficients_[j]));
  }
  root_.assign(outputs.wants(kRoot) ? columns * columns : 0, 0.0);
  if (has_fit() && outputs.wants(kRoot)) find_root();
  if (design_.has_powers()) {
    if (has_fit()) convert_to_raw_powers();
  } else {
    if (with_errors) find_errors(whole);
    if (is_minimised()) minimise_norm(with_errors);
    if (undetermined) blank_undetermined();
  }

  outputs.status[offset] = status_;
  for (Index j = 0; j < columns; ++j) {
    put(j == 0 ? kAlpha : kBeta, std::max<Index>(0, j - 1), coefficients_[j]);
    put(kSolution, j, solution_[j].high);
    put(kSolution, columns + j, solution_[j].low);
  }
  if (undetermined && nulls_ && null_start_ == 0)
    null_start_ = nulls_->add(design_.dependence, design_.exponents);
  put(kNullStart, 0, integer_bits(undetermined ? double(null_start_) : 0));
  put(kCentred, 0, !has_fit() || design_.spans_constant);
  put(kShift, 0, is_empty_ ? 1 : design_.shift.scale);
  put(kShift, 1, is_empty_ ? 0 : design_.shift.offset);
  for (int way = 0; way < 2; ++way)
    put(kClusters, way, with_errors ? covariance_.cluster_counts[way] : kNaN);
  if (outputs.wants(kResidSkew)) put(kResidSkew, 0, has_fit() ? skew() : kNaN);
  const Summary<double, double> summary{
      .centred = design_.spans_constant,
      .nobs = nobs(),
      .effective_rows = design_.effective_rows,
      .relevance_scale = design_.relevance_scale,
      .rank = design_.rank,
      .condition_number = design_.condition_number,
      .blank = has_fit() ? 0 : kNaN,
      .sse = refinement_.sse,
      .explained = refinement_.explained,
      .total = refinement_.total,
      .unit = std::ldexp(1.0, y_exponent_ + design_.root_weight_exponent)};
  report_statistics(summary, outputs, put);
  const double noise = covariance_.is_robust()
                           ? unit_noise(summary.effective_rows - summary.rank, summary.blank)
                           : summary.noise();
  report_errors(Errors<double, double>{int(columns) - 1, options_.intercept, spread_.data(),
                                       matrix_.data(), coefficients_.data()},
                noise, outputs, put);
  if (outputs.wants(kRoot)) report_root(outputs, offset, noise);
}

}  // namespace lw
