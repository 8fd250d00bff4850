#include "ols/effects/absorbed_fit.hpp"

#include <atomic>

#include "model/peak.hpp"

namespace lw::ols {

void AbsorbedFit::Table::allocate(Index rows, int regressors, const double* weights) {
  stride = packs_for(rows);
  memory.reserve((regressors + 1) * stride + 1);
  const auto view = [&](const double* first) {
    return Strided{reinterpret_cast<const char*>(first),
                   false,
                   {sizeof(double), 0, stride * Index{sizeof(Lanes)}}};
  };
  panel = {view(column(0)), {view(column(1))}, view(weights), rows, 1, regressors};
}

AbsorbedFit::AbsorbedFit(const Call& call)
    : given_(call.panel),
      keys_(call.absorbed),
      given_clusters_(call.clusters),
      options_(call.options),
      fields_(call.outputs.fields),
      effects_(keys_),
      of_columns_(given_.regressors + 1),
      fitter_(left_.panel, options_, fields_, clusters_, &absorbed_) {
  options_.intercept = true;
  absorbed_.levels.resize(given_.regressors + 1);
  absorbed_.spike_ratio = [this] { return given_spike_ratio(); };
  wants_leverage_ =
      keys_.ways == 1 && (call.row_outputs.wants(kLeverage) || needs_leverage(options_.cov));
}

void AbsorbedFit::set_sample(const Sample& sample, Threads threads) {
  sample_ = sample;
  threads_ = threads;
  has_design_ = false;
  left_.allocate(sample.count, given_.regressors, nullptr);
  clusters_ = given_clusters_;
  if (!sample.grouping.order && clusters_.ways > 0) {
    clusters_.codes += sample.begin;
    return;
  }
  cluster_codes_.resize(clusters_.ways * sample.count);
  for (Index way = 0; way < clusters_.ways; ++way) {
    for (Index i = 0; i < sample.count; ++i)
      cluster_codes_[way * sample.count + i] = given_clusters_.of(way, sample.row(i));
  }
  clusters_.codes = cluster_codes_.data();
  clusters_.rows = sample.count;
}

// Returns whether it has a gap.
bool AbsorbedFit::copy_column(int j) {
  constexpr Index kRowsAtOnce = 1 << 12;
  double* const column = left_.column(j);
  Lanes zeros = 0.0;
  for (Index first = 0; first < sample_.count; first += kRowsAtOnce) {
    const Index end = std::min(first + kRowsAtOnce, sample_.count);
    sample_.copy(given_column(j), target_, first, end - first, column + first);
    for (Index i = end; i % kLanes != 0; ++i) column[i] = 0;
    for (Index i = first; i < end; i += kLanes) zeros += Lanes::load(column + i) * 0.0;
  }
  return sum(zeros) != 0;
}

// Whether the y that has been copied has them.
bool AbsorbedFit::has_gaps_of_design() const {
  const double* const y = left_.column(0);
  for (Index i = 0; i < sample_.count; ++i) {
    if (is_finite(y[i]) != (was_present_.empty() || was_present_[i])) return false;
  }
  return true;
}

// Finds the singletons, and Levels::count_beside_clusters, where the errors need those.
void AbsorbedFit::compare_with_clusters() {
  counted_effects_.reset();
  if (!is_by_cluster(options_.cov)) return;
  const Levels& levels = effects_.levels();
  is_singleton_ = levels.find_singletons();
  if (!is_singleton_.empty()) is_singleton_.resize(sample_.count);
  absorbed_.is_singleton = is_singleton_;
  absorbed_.singletons = double(std::ranges::count(is_singleton_, 1));
  if (options_.cov == CovarianceKind::kCluster)
    counted_effects_ = levels.count_beside_clusters(clusters_, is_singleton_);
}

// Threads share the linking of the levels, if it `links`, and the copying of the first so many
// `columns`. Returns whether any of those has a gap.
bool AbsorbedFit::link_and_copy(bool links, int columns) {
  const Index of_links = links ? 2 : 0;
  std::atomic<bool> has_gaps = false;
  parallel_for(of_links + columns, threads_, [&]() -> Worker {
    return [&](Index task) {
      if (task >= of_links) {
        if (copy_column(int(task - of_links))) has_gaps = true;
      } else if (task == 0) {
        effects_.link();
      } else {
        compare_with_clusters();
      }
    };
  });
  return has_gaps;
}

// Leaves them empty if all are 1.
void AbsorbedFit::find_weights(bool has_gaps) {
  const Index count = sample_.count;
  weights_.assign(packs_for(count) * kLanes, 1.0);
  if (given_.weights) sample_.copy(given_.weights, target_, 0, count, weights_.data());
  was_present_.resize(count);
  for (Index i = 0; i < count; ++i) {
    was_present_[i] = char(is_finite(left_.column(0)[i]));
    weights_[i] = max(weights_[i], 0.0);
  }
  for (int j = 0; has_gaps && j <= given_.regressors; ++j) {
    for (Index i = 0; i < count; ++i)
      weights_[i] = only(is_finite(left_.column(j)[i]), weights_[i]);
  }
  for (Index way = 0; keys_.has_nulls && way < keys_.ways; ++way) {
    for (Index i = 0; i < count; ++i)
      weights_[i] = unless(keys_.of(way, sample_.row(i)) == Keys::kNull, weights_[i]);
  }
  // So that a target's fit is the same whether or not another group has a null key.
  if (std::count(weights_.begin(), weights_.begin() + count, 1.0) == count) weights_.clear();
}

// From the first rows.
bool AbsorbedFit::seems_complete() const {
  constexpr Index kRowsAsked = 1024;
  if (given_.weights || keys_.has_nulls) return false;
  for (int j = 0; j <= given_.regressors; ++j) {
    const Strided column = given_column(j);
    for (Index i = 0; i < std::min(kRowsAsked, sample_.count); ++i) {
      if (!is_finite(column(sample_.row(i), target_))) return false;
    }
  }
  return true;
}

void AbsorbedFit::load_design() {
  // One thread links the levels, which depend on the gaps. It can start before those are known, in
  // the hope that there are none.
  const bool links_early = threads_.count > 1 && seems_complete();
  if (links_early) effects_.assign(sample_, nullptr, threads_);
  const bool has_gaps = link_and_copy(links_early, given_.regressors + 1);
  was_present_.clear();
  weights_.clear();
  if (has_gaps || given_.weights || keys_.has_nulls) find_weights(has_gaps);
  const double* const weights = weights_.empty() ? nullptr : weights_.data();
  left_.allocate(sample_.count, given_.regressors, weights);
  if (!links_early || weights) {
    effects_.assign(sample_, weights, threads_);
    link_and_copy(true, 0);
  }

  absorbed_.rank = double(effects_.rank());
  // Each singleton adds one to the rank.
  absorbed_.nested_rank =
      counted_effects_ ? absorbed_.rank - absorbed_.singletons - double(*counted_effects_) : 0;
  if (wants_leverage_) {
    leverage_.assign(packs_for(sample_.count) * kLanes, 0.0);
    effects_.find_leverage(leverage_.data());
    absorbed_.leverage = leverage_.data();
  }
}

// Whether the effects leave only rounding of a regressor, which must not count as data.
bool AbsorbedFit::is_explained(int j) const {
  return j > 0 && !(of_columns_[j].left > 4 * kEpsilon * of_columns_[j].size);
}

// From the first so many columns of [y X]. Returns false if it did not converge.
bool AbsorbedFit::remove_effects(int columns) {
  std::atomic<bool> has_converged = true;
  parallel_for(columns, threads_, [&]() -> Worker {
    return [&](Index j) {
      double* const column = left_.column(j);
      std::optional<ColumnEffects> found = effects_.remove(column);
      if (!found) {
        has_converged = false;
        return;
      }
      of_columns_[j] = std::move(*found);
      absorbed_.levels[j] = of_columns_[j].size;
      for (Index i = 0; !weights_.empty() && i < sample_.count; ++i) {
        if (!is_usable(i)) column[i] -= effects_.at(of_columns_[j], i).value();
      }
      for (Index i = 0; is_explained(int(j)) && i < sample_.count; ++i)
        column[i] = unless(is_usable(i), column[i]);
    };
  });
  absorbed_.y_deviation = of_columns_[0].about_mean;
  return has_converged;
}

// Taking out the effects rounds each value. That is noise in y and in X, which nearly dependent
// regressors magnify.
bool AbsorbedFit::needs_low_parts(const Fit& fit) const {
  constexpr double kMostError = 1e-12;  // of a slope, which leaves a margin to its ten digits
  if (!fit.exists()) return false;
  const Transform& transform = fit.rows.transform;
  const Solution& solution = fit.solution;
  const Inverse<double>& inverse = fit.qr->inverse;
  const double root_of_rows = std::sqrt(fit.rows.counts.weighted_rows);
  // The rounding of a row, on average. Being random, no more than that lies along any one column.
  const auto rounding_of = [&](int j, int exponent) {
    const double deviation = keys_.ways == 1 ? of_columns_[j].left : of_columns_[j].about_mean;
    return kEpsilon * std::ldexp(deviation, -exponent) * inverse.norms[0] / root_of_rows;
  };
  double noise = rounding_of(0, transform.y_exponent);
  for (Index k = 1; k < inverse.size; ++k) {
    const int j = solution.columns[k];
    const double size =
        abs(solution.coefficients[k].high) + inverse.reach[k] * std::sqrt(solution.sse);
    noise += size * rounding_of(j, transform.exponents[j]);
  }
  for (Index k = 1; k < inverse.size; ++k) {
    if (inverse.reach[k] * noise > kMostError * abs(solution.coefficients[k].high)) return true;
  }
  return false;
}

void AbsorbedFit::find_low_parts() {
  note_path<"effects in double-double">();
  const double* const weights = weights_.empty() ? nullptr : weights_.data();
  high_.allocate(sample_.count, given_.regressors, weights);
  low_.allocate(sample_.count, given_.regressors, nullptr);
  parallel_for(given_.regressors + 1, threads_, [&]() -> Worker {
    return [&](Index task) {
      const int j = int(task);
      const Strided given = given_column(j);
      for (Index i = 0; i < sample_.count; ++i) {
        DoubleDouble<double> left{left_.column(j)[i]};
        if (is_usable(i) && !is_explained(j)) {
          const DoubleDouble<double> effect = effects_.at(of_columns_[j], i);
          left = exact_sum(given(sample_.row(i), target_), -effect.high);
          left = exact_sum(left.high, left.low - effect.low);
        }
        high_.column(j)[i] = left.high;
        low_.column(j)[i] = left.low;
      }
    };
  });
}

// The errors of the effects themselves lie along the dummies. There they harm a slope only by the
// product of a regressor's with the residuals'. So y gives up the effects that those still have.
void AbsorbedFit::balance_y(const Fit& fit) {
  std::vector<double> residuals(sample_.count);
  for (Index i = 0; i < sample_.count; ++i) {
    if (!is_usable(i)) continue;
    DoubleDouble<double> residual{high_.column(0)[i], low_.column(0)[i]};
    for (int j = 1; j <= given_.regressors; ++j)
      residual +=
          -fit.coefficients[j].high * DoubleDouble<double>{high_.column(j)[i], low_.column(j)[i]};
    residuals[i] = residual.rounded();
  }
  const std::optional<ColumnEffects> left = effects_.remove(residuals.data());
  for (Index i = 0; left && i < sample_.count; ++i) {
    if (!is_usable(i)) continue;
    DoubleDouble<double> y{high_.column(0)[i], low_.column(0)[i]};
    y += {-effects_.at(*left, i).value()};
    y = normalised(y);
    high_.column(0)[i] = y.high;
    low_.column(0)[i] = y.low;
  }
}

double AbsorbedFit::given_spike_ratio() const {
  const auto root_at = [&](Index i) { return weights_.empty() ? 1 : std::sqrt(weights_[i]); };
  double most = 0;
  for (int k = 0; k < given_.regressors; ++k) {
    const auto value_at = [&](Index i) { return given_.x(sample_.row(i), target_, k); };
    most = max(peak_ratio(sample_.count, value_at, root_at), most);
  }
  return most;
}

void AbsorbedFit::fit(Index target, const Destination& destination, const RowPlanes& planes) {
  target_ = target;
  bool is_shared = has_design_ && given_.shares_design();
  if (is_shared) {
    copy_column(0);
    is_shared = has_gaps_of_design();
  }
  if (!is_shared) load_design();
  const double fewest = absorbed_.rank - 1 + options_.fewest_rows(given_.regressors, sample_.group);
  const bool enough =
      double(effects_.levels().usable_rows()) >= std::max({1.0, fewest, options_.min_obs});
  const bool has_converged = !enough || remove_effects(is_shared ? 1 : given_.regressors + 1);
  has_design_ = enough && has_converged;

  const Sample in_order{.grouping = {}, .count = sample_.count, .group = sample_.group};
  if (!is_shared) fitter_.set_sample(in_order, threads_);
  fitter_.load(0);
  const Fit fit = fitter_.solve(has_design_);
  if (!needs_low_parts(fit)) {
    report(fitter_, fit, destination, planes);
    if (!has_converged) destination.outputs.status[destination.offset] = kOutOfRange;
    return;
  }

  find_low_parts();
  balance_y(fit);
  Absorbed exactly = absorbed_;
  exactly.low_parts = &low_.panel;
  Fitter fitter(high_.panel, options_, fields_, clusters_, &exactly);
  fitter.set_sample(in_order, threads_);
  fitter.load(0);
  report(fitter, fitter.solve(true), destination, planes);
}

void AbsorbedFit::report(Fitter& fitter, const Fit& fit, const Destination& destination,
                         const RowPlanes& planes) {
  if (!planes.are_wanted()) return fitter.report(fit, destination);
  const Index stride = left_.stride;
  Lanes* const results = results_.reserve(3 * stride + 1);
  const RowPlanes in_order{doubles(results), doubles(results + stride),
                           planes.leverage ? doubles(results + 2 * stride) : nullptr};
  fitter.report(fit, destination, in_order);
  for (Index i = 0; i < sample_.count; ++i) {
    const Index row = sample_.row(i);
    RowFit of_row{kNaN, in_order.resid[i]};
    if (planes.fitted && fit.exists()) {
      of_row.fitted = is_usable(i) ? given_.y(row, target_) - of_row.residual
                                   : in_order.fitted[i] + effects_.at(of_columns_[0], i).value();
    }
    planes.write(row, of_row, planes.leverage ? in_order.leverage[i] : kNaN);
  }
}

}  // namespace lw::ols
