#include "ols/effects/absorbed_fit.hpp"

#include <atomic>

#include "model/peak.hpp"

namespace lw::ols {

namespace {

Index most_rows_of(const Call& call) {
  Index most = 0;
  for (Index group = 0; group < call.grouping.groups(); ++group)
    most = std::max(most, call.rows_of(group));
  return most;
}

}  // namespace

AbsorbedFit::AbsorbedFit(const Call& call)
    : given_(call.panel),
      keys_(call.absorbed),
      given_clusters_(call.clusters),
      options_(call.options),
      stride_(packs_for(most_rows_of(call))),
      effects_(keys_) {
  const Panel& panel = given_;
  const Index most_rows = stride_ * kLanes;
  cluster_codes_.resize(call.clusters.ways * most_rows);
  clusters_ = {cluster_codes_.data(), call.clusters.ways, most_rows, call.clusters.most_levels};
  memory_.reserve((kFirstRegressor + panel.regressors) * stride_);
  const auto view = [&](Index index) {
    return Strided{reinterpret_cast<const char*>(column(index)),
                   false,
                   {sizeof(double), 0, stride_ * Index(sizeof(Lanes))}};
  };
  panel_ = {
      view(kY), {view(kFirstRegressor)}, panel.weights ? view(kWeights) : Strided{}, most_rows,
      1,        panel.regressors};
  absorbed_.levels.resize(panel.regressors + 1);
  if (keys_.ways == 1) absorbed_.leverage = column(kLeverages);
  absorbed_.spike_ratio = [this] { return given_spike_ratio(); };
  options_.intercept = true;
  fitter_.emplace(panel_, options_, call.outputs.fields, clusters_, &absorbed_);
}

void AbsorbedFit::set_sample(const Sample& sample, Threads threads) {
  sample_ = sample, threads_ = threads, has_design_ = false;
  for (Index way = 0; way < clusters_.ways; ++way) {
    for (Index i = 0; i < sample.count; ++i)
      cluster_codes_[way * clusters_.rows + i] =
          given_clusters_.of(way, sample.grouping.row(sample.begin + i));
  }
}

// Returns whether the design differs from the last target's.
bool AbsorbedFit::load(Index target) {
  const Index count = sample_.count;
  double *const y = column(kY), *const usable = column(kUsableWeights),
                *const given = column(kYEffects);
  const auto copy = [&](const Strided& from, Index to) {
    sample_.copy(from, target, 0, count, column(to));
  };
  copy(given_.y, kYEffects);
  bool is_same = has_design_ && given_.shares_design();
  for (Index i = 0; is_same && i < count; ++i) is_same = is_finite(given[i]) == was_present_[i];
  if (!is_same) {
    if (given_.weights) copy(given_.weights, kWeights);
    was_present_.resize(count);
    for (Index i = 0; i < count; ++i) {
      was_present_[i] = is_finite(given[i]);
      usable[i] = only(is_finite(given[i]), given_.weights ? max(column(kWeights)[i], 0.0) : 1.0);
    }
    for (Index way = 0; keys_.has_nulls && way < keys_.ways; ++way) {
      for (Index i = 0; i < count; ++i) {
        if (keys_.of(way, sample_.grouping.row(sample_.begin + i)) == Keys::kNull) usable[i] = 0;
      }
    }
    for (int k = 0; k < given_.regressors; ++k) {
      copy(given_.x.column(k), kFirstRegressor + k);
      const double* const x = column(kFirstRegressor + k);
      for (Index i = 0; i < count; ++i) usable[i] = only(is_finite(x[i]), usable[i]);
    }
  }
  // An unusable row starts from 0, and so ends as minus its effects.
  for (Index i = 0; i < count; ++i) y[i] = only(usable[i] > 0, given[i]);
  return !is_same;
}

bool AbsorbedFit::remove_effects(bool with_x) {
  std::atomic<bool> has_converged = true;
  parallel_for(1 + with_x * given_.regressors, threads_, [&]() -> Worker {
    return [&](Index j) {
      const auto sizes = effects_.remove(column(kY + j));
      if (!sizes) return void(has_converged = false);
      absorbed_.levels[j] = sizes->of_effects;
      if (j == 0) absorbed_.y_deviation = sizes->about_mean;
      if (j == 0 || sizes->left > 4 * kEpsilon * sizes->of_effects) return;
      // Only rounding is left, which must not set the scale of this slope's constraints.
      for (Index i = 0; i < sample_.count; ++i)
        column(kY + j)[i] = only(!(column(kUsableWeights)[i] > 0), column(kY + j)[i]);
    };
  });
  double *const y = column(kY), *const effects = column(kYEffects);
  const double* const usable = column(kUsableWeights);
  for (Index i = 0; i < sample_.count; ++i) {
    const double given = effects[i];
    effects[i] = only(usable[i] > 0, given) - y[i];
    if (!(usable[i] > 0)) y[i] += given;
  }
  return has_converged;
}

double AbsorbedFit::given_spike_ratio() const {
  const double* const usable = column(kUsableWeights);
  double most = 0;
  for (int k = 0; k < given_.regressors; ++k) {
    const auto value = [&](Index i) {
      return given_.x(sample_.grouping.row(sample_.begin + i), target_, k);
    };
    most =
        max(peak_ratio(sample_.count, value, [&](Index i) { return std::sqrt(usable[i]); }), most);
  }
  return most;
}

void AbsorbedFit::fit(Index target, const Destination& destination, const RowPlanes& planes) {
  target_ = target;
  const bool is_new_design = load(target);
  if (is_new_design) {
    effects_.assign(sample_, column(kUsableWeights));
    absorbed_.rank = double(effects_.rank());
    if (options_.cov == CovarianceKind::kCluster || options_.cov == CovarianceKind::kHac) {
      absorbed_.singletons = double(effects_.find_singletons());
      absorbed_.is_singleton = effects_.is_singleton();
    }
    if (options_.cov == CovarianceKind::kCluster)
      absorbed_.nested_rank = double(effects_.nested_rank(clusters_));
    if (absorbed_.leverage) {
      std::fill_n(column(kLeverages), packs_for(sample_.count) * kLanes, 0.0);
      effects_.find_leverage(column(kLeverages));
    }
  }
  const double fewest = absorbed_.rank - 1 + options_.fewest_rows(given_.regressors, sample_.group);
  const bool enough = effects_.usable_rows() >= std::max({1.0, fewest, options_.min_obs});
  const bool has_converged = !enough || remove_effects(is_new_design);
  has_design_ = enough && has_converged;
  for (Index i = 0; !has_design_ && i < sample_.count; ++i)
    column(kY)[i] = column(kUsableWeights)[i] > 0 ? 0 : kNaN;  // for `nobs`
  fitter_->set_sample({{}, 0, sample_.count, sample_.group}, threads_);
  fitter_->load(0);
  const Fit fit = fitter_->solve(has_design_);
  RowPlanes in_order;
  if (planes.are_wanted()) {
    Lanes* const results = results_.reserve(3 * stride_);
    in_order = {doubles(results), doubles(results + stride_),
                planes.leverage ? doubles(results + 2 * stride_) : nullptr};
  }
  fitter_->report(fit, destination, in_order);
  if (!has_converged) destination.outputs.status[destination.offset] = kOutOfRange;
  if (planes.are_wanted()) write_rows(in_order, planes);
}

void AbsorbedFit::write_rows(const RowPlanes& in_order, const RowPlanes& planes) const {
  for (Index i = 0; i < sample_.count; ++i) {
    planes.write(sample_.row(i), {in_order.fitted[i] + column(kYEffects)[i], in_order.resid[i]},
                 planes.leverage ? in_order.leverage[i] : kNaN);
  }
}

}  // namespace lw::ols
