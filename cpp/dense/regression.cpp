#include "dense/regression.hpp"

#include <numeric>
#include <utility>

#include "model/moments.hpp"
#include "model/statistics.hpp"

namespace lw {

void Regression::set_sample(const Sample& sample, Index group) {
  sample_ = sample;
  group_ = group;
  loaded_ = false;
  read_end_ = 0;
}

// Neighbouring targets that share cache lines are read together.
void Regression::read_y(Index target) {
  constexpr Index kWidth = 32, kMostRows = 1 << 12;
  const Index rows = sample_.count, stride = packs_for(rows) | 1;
  if (target != target_ + 1 || target >= read_end_) {
    const bool is_tiled = panel_.y.stride[1] <= Index(sizeof(double)) && rows <= kMostRows &&
                          target + kWidth <= panel_.targets;
    read_end_ = target + (is_tiled ? kWidth : 1);
    y_ = read_.reserve((read_end_ - target) * stride);
    if (!is_tiled) return sample_.copy(panel_.y, target, 0, 0, rows, doubles(y_));
    panel_.y.with_type([&]<class Stored>(Stored) {
      const Index step = panel_.y.stride[1];
      const auto row_at = [&](Index i) {
        return panel_.y.address(sample_.grouping.row(sample_.begin + i), target);
      };
      for (Index first = 0; first < rows; first += kLanes) {
        const char* from[kLanes];
        for (int lane = 0; lane < kLanes; ++lane)
          from[lane] = row_at(std::min(first + lane, rows - 1));
        const Lanes padding =
            Lanes::build([&](int lane) { return first + lane < rows ? 0 : kNaN; });
        for (Index i = first + 2 * kLanes; i < std::min(rows, first + 3 * kLanes); ++i) {
          for (Index offset = 0; offset < kWidth * step + 56; offset += 64)
            __builtin_prefetch(row_at(i) + offset);
        }
        for (Index k = 0; k < kWidth; ++k) {
          y_[k * stride + first / kLanes] =
              Lanes::build([&](int lane) { return read<Stored>(from[lane] + k * step); }) - padding;
        }
      }
    });
  } else {
    y_ += stride;
  }
}

void Regression::load(Index target) {
  const Index packs = packs_for(sample_.count);
  read_y(target);
  Lanes *const y = y_, *const present = present_.reserve(packs);
  target_ = target;
  is_empty_ =
      loaded_ && std::none_of(y, y + packs, [](LanesRef own) { return any(is_finite(own)); });
  if (is_empty_) return;
  bool same = loaded_ && panel_.shares_design();
  for (Index i = 0; i < packs; ++i) {
    const Lanes finite = only(is_finite(y[i]), Lanes(1.0));
    same = same && !any(finite != present[i]);
    present[i] = finite;
  }
  if (!same) {
    design_.load(panel_, sample_, target, y);
    loaded_ = true;
    factored_ = false;
  }
}

void Regression::keep_y(double* rows) const {
  const double* const y = doubles(y_);
  const Index* const order = sample_.grouping.order;
  if (!order) std::copy_n(y, sample_.count, rows + sample_.begin);
  for (Index i = 0; order && i < sample_.count; ++i) rows[order[sample_.begin + i]] = y[i];
}

void Regression::solve(bool enough) {
  const int columns = design_.columns();
  solution_.assign(columns, {kNaN});
  status_ = kTooFew;
  if (!enough || is_empty_ || design_.weighted_rows < options_.fewest_rows(columns - 1, group_))
    return;
  const bool is_new_design = !factored_;
  if (is_new_design) {
    design_.factor(options_.restrictions_of(group_));
    factored_ = true;
    has_leverage_ = has_classical_matrix_ = false;
    null_start_ = 0;
  }

  Lanes* const y = y_;
  for (Index i = 0; i < design_.packs(); ++i) y[i] = only(design_.weights()[i] > 0.0, y[i]);
  y_exponent_ = scale_column(y, design_.root_weights(), design_.packs());
  y_unit_ = std::ldexp(1.0, y_exponent_);
  status_ = kOutOfRange;
  if (options_.restrictions && !restrict(is_new_design)) return;
  refinement_.solve(design_, y);

  status_ = design_.dependence.dropped.empty() ? kOk : kSingular;
  solution_.assign(columns, {});
  for (std::size_t k = 0; k < design_.kept.size(); ++k) {
    const int j = design_.kept[k];
    const auto [high, low] = refinement_.coefficients[k];
    const int exponent = y_exponent_ - design_.exponents[j];
    solution_[j] =
        exponent == 0 ? refinement_.coefficients[k]
                      : DoubleDouble<double>{std::ldexp(high, exponent), std::ldexp(low, exponent)};
    if (!is_representable(k)) status_ = kOutOfRange;
  }
  if (design_.restricted && !is_finite(refinement_.sse)) status_ = kOutOfRange;
  if (status_ == kOutOfRange) solution_.assign(columns, {kNaN});
}

// Returns false where the bounds have no fit in float64.
bool Regression::restrict(bool is_new_design) {
  const Restrictions& given = *options_.restrictions_of(group_);
  if (!is_new_design && !given.has_bounds() && restricted_exponent_ == y_exponent_) return true;
  design_.restrict(given.scaled(design_.exponents, y_exponent_, design_.root_weight_exponent));
  restricted_exponent_ = y_exponent_;
  has_leverage_ = has_classical_matrix_ = false;
  return !given.has_bounds() || design_.hold_bounds(y_);
}

double Regression::skew() const {
  const Lanes* const residuals = refinement_.residuals();
  const Lanes centre = doubles(residuals)[design_.heaviest_row];
  const Lanes scale =
      doubles(design_.root_weights())[design_.heaviest_row] / std::sqrt(refinement_.sse);
  Moments<Lanes> sums;
  for (Index i = 0; i < design_.packs(); ++i)
    sums.add((residuals[i] - centre) * scale, design_.column(0)[i] * sample_.relevance_of(i));
  const Moments<double> all{sum(sums.count), sum(sums.first), sum(sums.second), sum(sums.third)};
  return all.skew(refinement_.sse, refinement_.total);
}

// A coefficient may underflow only where it is all rounding noise.
bool Regression::is_representable(Index kept) const {
  const double value = solution_[design_.kept[kept]].high;
  const double part_of_y = abs(refinement_.coefficients[kept].high) * design_.norms[kept];
  const bool is_lost = abs(value) < 0x1p-1022 && design_.exponents[design_.kept[kept]] > 0 &&
                       part_of_y > kEpsilon * refinement_.y_norm;
  return is_finite(value) && !is_lost;
}

Regression::RowFit Regression::predict(Index row) const {
  const DesignRow entries{panel_.x, row, target_, design_.has_powers() ? &design_.shift : nullptr};
  const auto scaled = [&](int j) { return std::ldexp(entries[j], -design_.exponents[j]); };
  if (!has_fit() || !(options_.min_norm || design_.dependence.determines(scaled)))
    return {kNaN, kNaN};
  const DoubleDouble<double> fitted =
      entries.dot(design_.columns(), [&](int j) { return solution_[j]; });
  const double residual = (panel_.y(row, target_) - fitted.high) - fitted.low;
  return {fitted.value(), fma(residual, 0.0, residual)};
}

const std::vector<double>& Regression::leverage() {
  if (!std::exchange(has_leverage_, true)) {
    const double* const values = doubles(covariance_.leverage(design_));
    leverage_.resize(sample_.count);
    for (Index i = 0; i < sample_.count; ++i) {
      leverage_[i] = doubles(design_.usable())[i] != 0 ? values[i] : kNaN;
    }
  }
  return leverage_;
}

void Regression::report_rows(const Outputs& outputs, Index offset) {
  const Sample sample = sample_;
  const double* const weights = doubles(design_.weights());
  const double *const y = doubles(y_), *const residuals = doubles(refinement_.residuals());
  double *const fitted = outputs.plane(kFitted) + offset,
                *const resid = outputs.plane(kResid) + offset,
                *const leverages = outputs.plane(kLeverage) + offset;
  const double unit = y_unit_;
  if (!has_fit()) {
    for (Index i = 0; i < sample.count; ++i) {
      const Index row = sample.grouping.row(sample.begin + i);
      fitted[row] = resid[row] = leverages[row] = kNaN;
    }
    return;
  }
  const double* const hat = leverage().data();
  for (Index i = 0; i < sample.count; ++i) {
    const Index row = sample.grouping.row(sample.begin + i);
    if (i % kLanes == 0 && !sample.grouping.order && i + kLanes <= sample.count &&
        !any(Lanes::load(weights + i) == 0.0)) {
      const Lanes residual = Lanes::load(residuals + i);
      ((Lanes::load(y + i) - residual) * unit).store(fitted + row);
      (residual * unit).store(resid + row);
      Lanes::load(hat + i).store(leverages + row);
      i += kLanes - 1;
      continue;
    }
    const RowFit fit = weights[i] != 0 ? RowFit::of(y[i], residuals[i], unit) : predict(row);
    fitted[row] = fit.fitted;
    resid[row] = fit.residual;
    leverages[row] = hat[i];
  }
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
