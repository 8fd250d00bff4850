// The last stage of LaneFitter. Only lane_fitter.cpp includes it.
#pragma once

#include "model/statistics.hpp"
#include "ols/lanes/lane_fitter.hpp"
#include "ols/report/coefficients.hpp"
#include "ols/report/report.hpp"
#include "ols/report/row_results.hpp"

namespace lw::ols {

template <class Designs>
class LaneFitter<Designs>::Writer {
 public:
  Writer(const Call& call, std::span<const Seat> seats, MaskOf<V> exists)
      : outputs(call.outputs), exists(exists), count_(int(seats.size())) {
    are_neighbours_ = count_ == kLanesOf<V>;
    for (int lane = 0; lane < count_; ++lane) {
      offsets_[lane] = call.offset_of(seats[lane].sample.group, seats[lane].target);
      are_neighbours_ = are_neighbours_ && offsets_[lane] == offsets_[0] + lane;
      outputs.status[offsets_[lane]] = lane_of(exists, lane) ? kOk : kTooFew;
    }
  }

  void operator()(Field field, Index plane, const V& values) const {
    if (!outputs.wants(field)) return;
    double* const to = outputs.plane(field, plane);
    const void* const from = &values;  // a count is carried in a double's bits
    if (are_neighbours_) {
      std::memcpy(to + offsets_[0], from, sizeof values);
      return;
    }
    for (int lane = 0; lane < count_; ++lane)
      std::memcpy(to + offsets_[lane], static_cast<const double*>(from) + lane, sizeof(double));
  }
  V or_nan(const V& values) const { return select(exists, values, V(kNaN)); }
  V or_zero(const V& values) const { return only(exists, values); }

  const Outputs& outputs;
  const MaskOf<V> exists;

 private:
  std::array<Index, kLanesOf<V>> offsets_{};
  int count_;
  bool are_neighbours_;
};

// It also brings the residuals up to date, if anything needs them.
template <class Designs>
auto LaneFitter<Designs>::pass_over_residuals() -> ResidualSums<V> {
  const Outputs& outputs = call_.outputs;
  ResidualSums<V> sums;
  const bool wants_squares = outputs.fields & kFromSquares;
  if (!wants_squares && !is_sandwich(options_.cov) && !call_.row_outputs.wants(kFitted, kResid))
    return sums;
  rows_.whole.for_each_part([&](const Block<V, D>& block) {
    update_residuals(block, kept(), fit_.refined.step.data(), &residuals_[block.first]);
  });
  if (!wants_squares) return sums;
  const bool wants_moments = outputs.wants(kResidSkew);
  const V centre = rows_.at_heaviest(residuals_.data());
  const V scale = rows_.heaviest_root / sqrt(fit_.refined.sse);
  const auto add = [&](ResidualSums<V>& own, const Block<V, D>& block) {
    const V* const residuals = &residuals_[block.first];
    own.add_squares(block, residuals, fit_.level, true);
    if (wants_moments) own.add_moments(block, residuals, centre, scale, [](Index) { return 1.0; });
  };
  ResidualSums<V> spare;
  rows_.sum_strands([](ResidualSums<V>& own) { own = {}; }, add, spare, sums);
  return sums;
}

// Returns the lanes where a leverage is too near 1.
template <class Designs>
auto LaneFitter<Designs>::find_meat(std::span<const Seat> seats) -> MaskOf<V> {
  const Index size = qr_.inverse.size;
  const bool divides = needs_leverage(options_.cov);
  const D* const leverage = divides ? designs_.leverage() : nullptr;
  meat_.assign(size * size, V(0.0));
  V* const memory = reserve_for<V>(scratch_, 2 * size * kBlockStride);
  const V least_room = max(qr_.inverse.rounding, V(kRoomOfSpike));
  MaskOf<V> has_little_room{};
  const Index lags = options_.cov == CovarianceKind::kHac ? options_.hac_lags : 0;
  if (clusters_) clusters_->assign(seats, rows_.whole, lags);
  rows_.whole.for_each_part([&](const Block<V, D>& block) {
    V pulls[kBlockPacks];
    for (Index i = 0; i < block.packs; ++i) {
      pulls[i] = block.weights[i] * residuals_[block.first + i];
      if (!divides) continue;
      const V room = 1.0 - leverage[block.first + i];
      has_little_room = has_little_room || !(room > least_room);
      pulls[i] = pulls[i] / divisor_of_residual(options_.cov, room);
    }
    const Columns<V> q = orthonormal_rows(block, kept(), qr_.inverse, memory, kBlockStride);
    scale_rows(q, pulls);
    if (clusters_) {
      clusters_->add(block.first, q);
    } else {
      add_products(q, meat_.data());
    }
  });
  if (clusters_) clusters_->add_squares(meat_.data());
  const V df = rows_.nobs - double(size), count = clusters_ ? clusters_->count : rows_.nobs;
  complete_square(meat_.data(), size, small_sample_factor(options_, rows_.nobs, df, count));
  return has_little_room;
}

// As Meat::has_clusters.
template <class Designs>
auto LaneFitter<Designs>::has_clusters() const -> MaskOf<V> {
  if (!clusters_) return MaskOf<V>{};
  return options_.cov == CovarianceKind::kCluster ? !MaskOf<V>{} : clusters_->count < rows_.nobs;
}

template <class Designs>
auto LaneFitter<Designs>::cluster_floor() const -> V {
  if (!clusters_) return 0.0;
  return only(has_clusters(),
              floor_of_clusters(qr_.inverse.rounding, rows_.nobs, fit_.refined.sse));
}

// Leaves it by column. Returns the lanes where it is in doubt.
template <class Designs>
auto LaneFitter<Designs>::find_covariance(std::span<const Seat> seats) -> MaskOf<V> {
  const Index size = qr_.inverse.size, first = columns_ - size;
  const bool whole = call_.outputs.wants(kCoefCov);
  errors_.assign(columns_, V(0.0));
  covariance_.assign(whole ? columns_ * columns_ : 0, V(0.0));
  if (!call_.outputs.wants_errors() && !call_.outputs.wants(kMeat, kClusters, kTimes))
    return MaskOf<V>{};

  Readout<V> readout{qr_.inverse.g.data(), size, size, true};
  V of_line[4];
  if (options_.x_origin != 0) {
    assert(size == 2);
    std::copy_n(readout.rows, 4, of_line);
    for (int k = 0; k < 2; ++k) of_line[k] = fnma(V(options_.x_origin), of_line[2 + k], of_line[k]);
    readout.rows = of_line;
  }
  V *const matrix = reserve_for<V>(matrix_, size * size), *const product = vector(kTurned);
  MaskOf<V> is_doubtful{};
  if (is_sandwich(options_.cov)) {
    is_doubtful = find_meat(seats);
    const V floor = cluster_floor();
    sandwich_covariance(readout, meat_.data(), whole, product, matrix);
    for (Index i = 0; i < size; ++i) {
      const V terms = terms_of_variance(readout, i, meat_.data(), size + 1);
      const V variance = matrix[i * size + i];
      const MaskOf<V> may_be_rounding = variance < 2.0 * floor * readout.times(i, readout.row(i));
      is_doubtful =
          is_doubtful || has_cancelled(variance, terms) || may_be_rounding || is_nan(terms);
    }
  } else {
    classical_covariance(readout, whole, matrix);
  }
  for (Index i = 0; i < size; ++i) {
    errors_[first + i] = sqrt(matrix[i * size + i]);
    for (Index j = 0; whole && j < size; ++j)
      covariance_[(first + i) * columns_ + first + j] = matrix[i * size + j];
  }
  return is_doubtful;
}

template <class Designs>
void LaneFitter<Designs>::report_coefficients(const Writer& put) {
  const std::vector<DoubleDouble<V>>& solved = fit_.refined.coefficients;
  const Index first = columns_ - qr_.inverse.size;
  coefficients_.resize(columns_);
  for (Index j = 0; j < columns_; ++j) {
    const DoubleDouble<V> coefficient = j < first ? DoubleDouble<V>{} : solved[j - first];
    coefficients_[j] = put.or_nan(coefficient.high);
    put(kSolution, j, coefficients_[j]);
    put(kSolution, columns_ + j, put.or_zero(coefficient.low));
    if (j == 0) continue;
    put(kBeta, j - 1, coefficients_[j]);
    put(kCentredBeta, j - 1, coefficients_[j]);
    if (first > 0)
      put(kConstant, j - 1, only(put.exists && qr_.spans_constant, qr_.constant[j - 1]));
  }
  if (options_.x_origin != 0)
    coefficients_[0] = put.or_nan(intercept_at_zero(solved[0], solved[1], options_.x_origin));
  put(kAlpha, 0, coefficients_[0]);
  put(kNullStart, 0, V(0.0));
  put(kCentred, 0, only(qr_.spans_constant || !put.exists, V(1.0)));
}

// Those that prediction.hpp describes.
template <class Designs>
void LaneFitter<Designs>::report_matrices(const V& noise, const Writer& put) {
  const Index size = qr_.inverse.size, first = columns_ - size;
  const bool has_meat = put.outputs.wants(kMeat);
  V trace = 0.0;
  for (Index i = 0; i < columns_; ++i) {
    put(kOrigin, i, put.or_zero(rows_.origin[i]));
    for (Index k = 0; k < columns_; ++k) {
      const Index plane = i * columns_ + k;
      const V entry = i < first || k >= size ? V(0.0) : qr_.inverse.t[(i - first) * size + k];
      put(kRoot, plane, noise * entry);
      if (has_meat)
        put(kMeat, plane, i < size && k < size ? put.or_zero(meat_[i * size + k]) : 0.0);
      put(kUnmeasured, plane, V(0.0));
      put(kNullVectors, plane, V(0.0));
    }
    if (has_meat && i < size) trace += meat_[i * size + i];
  }
  put(kVarianceFloor, 0, put.or_zero(cluster_floor() + kRoundingOfMeat * trace));
  put(kVarianceFloor, 1, only(put.exists && has_clusters(), V(kNaN)));
  put(kNullSlack, 0, V(0.0));
}

// Finds the fitted values of the rows without weight, whose y is zero. A quick step's residuals do
// not serve, since its bound knows nothing of those rows.
template <class Designs>
void LaneFitter<Designs>::predict_gaps() {
  predicted_.resize(rows_.whole.packs);
  rows_.whole.for_each_part([&](const Block<V, D>& block) {
    MaskOf<D> has_gap{};
    for (Index i = 0; i < block.packs; ++i)
      has_gap = has_gap || (block.weights[i] == 0.0 && block.column(0)[i] != 0.0);
    if (!any(has_gap)) return;
    ExactResiduals<V> negated;
    find_residuals(block, qr_.kept, fit_.refined.coefficients.data(), nullptr, negated.data());
    for (Index i = 0; i < block.packs; ++i)
      predicted_[block.first + i] = 0.0 - negated.data()[i].high;
  });
}

template <class Designs>
void LaneFitter<Designs>::report_rows(std::span<const Seat> seats, MaskOf<V> exists) {
  const Block<V, D>& rows = rows_.whole;
  const bool wants_leverage = call_.row_outputs.wants(kLeverage);
  const D* const leverage = wants_leverage ? designs_.leverage() : nullptr;
  const bool wants_fitted = call_.row_outputs.wants(kFitted);
  if (wants_fitted) predict_gaps();
  const Index first = columns_ - qr_.inverse.size;
  for (int lane = 0; lane < std::ssize(seats); ++lane) {
    const Sample& sample = seats[lane].sample;
    const Index target = seats[lane].target;
    const RowPlanes planes = RowPlanes::of(call_.row_outputs, target * call_.panel.rows);
    const auto at = [lane](const auto* column, Index i) { return lane_of(column[i], lane); };
    const auto outside = [&](Index i) -> RowFit {
      if (!lane_of(exists, lane)) return {};
      const Index place = rows_.place_of(i);
      if (at(rows.column(0), place) != 0 && !is_finite(at(rows_.given_y, i)))
        return {wants_fitted ? at(predicted_.data(), place) : kNaN, kNaN};
      const DoubleDouble<double> fitted =
          DesignRow{call_.panel.x, sample.row(i), target, nullptr}.dot(columns_, [&](int j) {
            if (j < first) return DoubleDouble<double>{};
            const DoubleDouble<V>& coefficient = fit_.refined.coefficients[j - first];
            return DoubleDouble<double>{lane_of(coefficient.high, lane),
                                        lane_of(coefficient.low, lane)};
          });
      return {fitted.value(), residual_of(at(rows_.given_y, i), fitted)};
    };
    const bool has_fit = lane_of(exists, lane);
    for (Index i = 0; i < sample.count; ++i) {
      const Index place = rows_.place_of(i);
      if (has_fit && at(rows.weights, place) > 0) {
        const double residual = at(residuals_.data(), place);
        planes.write(sample.row(i), {at(rows.y, place) - residual, residual},
                     leverage ? at(leverage, place) : kNaN);
      } else {
        planes.write(sample.row(i), outside(i), kNaN);
      }
    }
  }
}

template <class Designs>
auto LaneFitter<Designs>::report(std::span<const Seat> seats) -> Doubts {
  const Outputs& outputs = call_.outputs;
  const Writer put(call_, seats, qr_.has_enough_rows);
  const ResidualSums<V> sums = pass_over_residuals();
  report_coefficients(put);

  const Index size = qr_.inverse.size;
  const V sse = put.or_nan(fit_.refined.sse), total = sums.squares.value() + sse;
  FitSums<V, V> of_fit{.centred = only(qr_.spans_constant, V(1.0)),
                       .nobs = rows_.nobs,
                       .effective_rows = rows_.nobs,
                       .relevance_scale = 1.0,
                       .rank = double(size),
                       .condition_number = qr_.condition_number,
                       .nan_mask = put.or_nan(0.0),
                       .sse = sse,
                       .explained = columns_ == 1 ? V(0.0) : sums.squares.value(),
                       .total = total,
                       .unit = 1,
                       .only_slope = columns_ == 2 ? coefficients_[1] : V(1.0)};
  report_statistics(of_fit, outputs, put);
  if (outputs.wants(kResidSkew)) {
    const V terms = fma(fit_.level.y_norm, fit_.level.y_norm,
                        squared_terms(qr_.inverse, kept(), fit_.refined, options_.intercept));
    put(kResidSkew, 0,
        put.or_nan(sums.moments.skew(sse, rounding_squares(total, terms, columns_))));
  }

  Doubts doubts;
  doubts.errors = find_covariance(seats) && fit_.is_clear;
  if (clusters_) {
    put(kClusters, 0, put.or_nan(clusters_->count));
    put(kClusters, 1, put.or_nan(0.0));
    put(kTimes, 0, put.or_nan(clusters_->count));
  }
  const V noise = is_sandwich(options_.cov) ? unit_noise(rows_.nobs - of_fit.rank, of_fit.nan_mask)
                                            : of_fit.noise(options_.cov == CovarianceKind::kKnown);
  report_errors(Errors<V, V>{columns_ - 1, options_.intercept, errors_.data(), covariance_.data(),
                             coefficients_.data()},
                noise, outputs, put);
  if (outputs.wants(kRoot)) report_matrices(noise, put);
  if (call_.row_outputs.wants(kFitted, kResid, kLeverage)) report_rows(seats, put.exists);

  if (outputs.wants(kCentredBeta)) {
    const MaskOf<V> is_high = qr_.spans_constant && has_high_level(fit_.level.y_norm, total);
    doubts.centred_slopes = is_high && fit_.is_clear;
  }
  doubts.fits = put.exists && !fit_.is_clear;
  return doubts;
}

}  // namespace lw::ols
