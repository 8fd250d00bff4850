#include "rolling/rolling.hpp"

namespace lw {
namespace {

constexpr Index kTargetsPerTask = 64;

class Refitter {
 public:
  explicit Refitter(const RollingJob& job) : job_(job), regression_(job.panel, job.model) {}

  // The window that ends at `position`, for some of the targets.
  void run(Index position, Index first_target, Index end_target) {
    const Timeline& timeline = job_.timeline;
    const Outputs& outputs = job_.outputs;
    const Index group = timeline.group_of(position);
    const auto [first_later, later] =
        job_.rows_predicted(position, timeline.grouping.edges[group + 1]);
    timeline.find_slots(position, 1, position + 1, slots_);
    const Index slot = slots_[0];
    if (slot == kNowhere && later == 0) return;
    const Forecasts* const forecasts = job_.forecasts;
    (forecasts ? forecasts->timeline : timeline)
        .find_slots(first_later, later, first_later + later, slots_);

    const Index start = timeline.window_start(position, group);
    regression_.set_sample(
        {timeline.grouping, start, position + 1 - start, relevance(start, position)}, 0);
    for (Index target = first_target; target < end_target; ++target) {
      check_interrupt();
      regression_.load(target);
      const bool is_idle =
          job_.model.decays() && timeline.decay_ticks(start + regression_.newest_row(), position) >
                                     job_.model.longest_idle();
      regression_.solve(regression_.nobs() >= job_.model.min_obs && !is_idle);
      for (Index i = 0; i < later; ++i) {
        if (slots_[i] == kNowhere) continue;
        report_row(first_later + i, forecasts ? forecasts->outputs : outputs,
                   forecasts ? kResid : kResidOos, slots_[i] * job_.panel.targets + target);
      }
      if (slot == kNowhere) continue;
      const Index offset = slot * job_.panel.targets + target;
      regression_.report(outputs, offset);
      report_row(position + job_.shift, outputs, kResid, offset);
    }
  }

 private:
  // `residual_field` is kResid, which comes with kFitted, or kResidOos.
  void report_row(Index position, const Outputs& outputs, Field residual_field,
                  Index offset) const {
    const auto [fitted, residual] = regression_.at(position);
    if (residual_field == kResid && outputs.wants(kFitted)) outputs.plane(kFitted)[offset] = fitted;
    if (outputs.wants(residual_field)) outputs.plane(residual_field)[offset] = residual;
  }

  const double* relevance(Index start, Index last) {
    const double* const by_position = job_.model.window_weights;
    if (!by_position && !job_.model.decays()) return nullptr;
    relevance_.resize(last + 1 - start);
    for (Index position = start; position <= last; ++position) {
      double factor = by_position ? by_position[job_.timeline.window - 1 - (last - position)] : 1;
      if (job_.model.decays()) {
        factor *= std::exp2(-job_.timeline.decay_ticks(position, last) / job_.model.halflife);
      }
      relevance_[position - start] = factor;
    }
    return relevance_.data();
  }

  const RollingJob& job_;
  Regression regression_;
  std::vector<double> relevance_;
  std::vector<Index> slots_;
};

}  // namespace

void refit(const RollingJob& job, Threads threads) {
  const Timeline& timeline = job.timeline;
  const Index targets = job.panel.targets,
              tiles = (targets + kTargetsPerTask - 1) / kTargetsPerTask;
  fill_first_resid_oos(job);

  // Where only some rows are kept, their resid_oos needs the window that ends the time before.
  std::vector<Index> positions;
  for (const Index position : timeline.kept) {
    const Index previous = positions.empty() ? -1 : positions.back();
    Index before = position - 1;
    while (before > previous && !timeline.ends_time(before) &&
           timeline.group_of(before) == timeline.group_of(position))
      --before;
    if (job.outputs.wants(kResidOos) && before > previous) positions.push_back(before);
    positions.push_back(position);
  }
  const Index windows = timeline.keeps_all ? job.panel.rows : Index(positions.size());
  const Index rows =
      timeline.window > 0 ? std::min(timeline.window, job.panel.rows) : job.panel.rows;
  threads =
      threads.for_work(double(windows) * targets * nanoseconds_to_fit(rows, job.panel.regressors));
  parallel_for(windows * tiles, threads, [&]() -> Worker {
    return [&, refitter = std::make_shared<Refitter>(job)](Index task) {
      const Index window = task / tiles, first = task % tiles * kTargetsPerTask;
      refitter->run(timeline.keeps_all ? window : positions[window], first,
                    std::min(targets, first + kTargetsPerTask));
    };
  });
}

}  // namespace lw
