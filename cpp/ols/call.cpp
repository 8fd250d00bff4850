#include "ols/call.hpp"

#include "ols/effects/absorbed_fit.hpp"
#include "ols/fitter.hpp"
#include "ols/kept_targets.hpp"

namespace lw::ols {
namespace {

// One thread's fits.
class GroupFitter {
 public:
  explicit GroupFitter(const Call& call) : call_(call), kept_(call) {}

  // `threads` share the passes over this one fit.
  void fit(Index group, Index target, Threads threads) {
    const Sample sample = Sample::of_group(call_.grouping, group);
    const bool is_new_group = group != std::exchange(group_, group);
    const Destination destination{call_.outputs, call_.offset_of(group, target), &call_.nulls};
    const RowPlanes planes = RowPlanes::of(call_.row_outputs, target * call_.panel.rows);
    if (call_.absorbed.ways > 0) {
      if (!absorbed_) absorbed_.emplace(call_);
      if (is_new_group) absorbed_->set_sample(sample, threads);
      return absorbed_->fit(target, destination, planes);
    }

    if (!fitter_) fitter_.emplace(call_.panel, call_.options, call_.outputs.fields, call_.clusters);
    if (is_new_group) fitter_->set_sample(sample, threads);
    if (kept_.is_wanted()) kept_.keep(sample, target, doubles(fitter_->read(target)), 1);
    const ScaledRows& rows = fitter_->load(target);
    const Fit fit = fitter_->solve(rows.counts.nobs >= call_.options.min_obs);
    fitter_->report(fit, destination, planes);
  }

 private:
  const Call& call_;
  Index group_ = kNowhere;
  KeptTargets kept_;
  std::optional<Fitter> fitter_;
  std::optional<AbsorbedFit> absorbed_;
};

// Rows whose key is null come last, and are in no fit.
void erase_keyless_rows(const Call& call) {
  const Panel& panel = call.panel;
  for_each_field(call.row_outputs.fields, [&](Field field) {
    for (Index target = 0; target < panel.targets; ++target) {
      double* const rows = call.row_outputs.plane(field) + target * panel.rows;
      for (Index position = call.grouping.edges.back(); position < panel.rows; ++position)
        rows[call.grouping.row(position)] = kNaN;
    }
  });
}

// Threads share the fits, or else the rows of each. The second is for large fits that are too few
// to keep them all busy.
std::vector<Index> groups_for_all_threads(const Call& call, Threads threads) {
  constexpr Index kFitsPerThread = 4;
  std::vector<Index> large;
  for (Index group = 0; threads.count > 1 && group < call.grouping.groups(); ++group) {
    if (has_slabs(call.rows_of(group), call.regressors() + 1)) large.push_back(group);
  }
  if (std::ssize(large) * call.panel.targets >= kFitsPerThread * threads.count) large.clear();
  return large;
}

}  // namespace

double nanoseconds_to_fit(const Call& call) {
  const double groups = double(std::max<Index>(1, call.grouping.groups()));
  return groups * double(call.panel.targets) *
         nanoseconds_to_fit(double(call.panel.rows) / groups, call.regressors());
}

void fit_groups(const Call& call, Threads threads) {
  const Index groups = call.grouping.groups(), targets = call.panel.targets;
  if (call.grouping.edges.back() < call.panel.rows) erase_keyless_rows(call);
  threads = threads.for_work(nanoseconds_to_fit(call));

  const std::vector<Index> large = groups_for_all_threads(call, threads);
  parallel_for(std::ssize(large) * targets, {1, threads.poll}, [&]() -> Worker {
    return [&, fitter = std::make_shared<GroupFitter>(call)](Index task) {
      fitter->fit(large[task / targets], task % targets, threads);
    };
  });
  if (std::ssize(large) == groups) return;
  parallel_for(groups * targets, threads, [&]() -> Worker {
    return [&, fitter = std::make_shared<GroupFitter>(call)](Index task) {
      const Index group = task / targets;
      if (!std::ranges::binary_search(large, group)) fitter->fit(group, task % targets, {});
    };
  });
}

}  // namespace lw::ols
