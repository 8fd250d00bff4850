#include "rolling/sweep/refit.hpp"

namespace lw {
namespace {

constexpr Index kTargetsPerTask = 64;

// Either plane may be null.
void report_row(ols::RowFit fit, double* fitted, double* resid, Index offset) {
  if (fitted) fitted[offset] = fit.fitted;
  if (resid) resid[offset] = fit.residual;
}

// Where only some rows are kept: the positions of their windows, and of those that give their
// resid_oos, which end the time before.
std::vector<Index> windows_to_refit(const RollingJob& job) {
  const Timeline& timeline = job.timeline;
  std::vector<Index> positions;
  for (const Index position : timeline.kept) {
    if (job.forecast.kind == Forecast::kNextTime) {
      const Index previous = positions.empty() ? -1 : positions.back();
      Index before = position - 1;
      while (before > previous && !timeline.ends_time(before) &&
             timeline.group_of(before) == timeline.group_of(position))
        --before;
      if (before > previous) positions.push_back(before);
    }
    positions.push_back(position);
  }
  return positions;
}

}  // namespace

// Returns whether anything of the window is reported.
bool Refitter::locate(Index position) {
  const Timeline& timeline = job_.timeline;
  const Index group_end = timeline.grouping.edges[timeline.group_of(position) + 1];
  timeline.find_slots(position, 1, position + 1, later_slots_);
  slot_ = later_slots_[0];
  const Positions later = job_.forecast.rows_predicted(timeline, position, group_end);
  first_later_ = later.first;
  const Timeline& of_later = job_.forecast.timeline_of_rows(timeline);
  of_later.find_slots(later.first, later.count, later.first + later.count, later_slots_);
  return slot_ != kNowhere || later.count > 0;
}

void Refitter::run(Index position, Index first_target, Index end_target) {
  if (!locate(position)) return;
  const Timeline& timeline = job_.timeline;
  const Index start = timeline.window_start(position, timeline.group_of(position));
  fitter_.set_sample({.grouping = timeline.grouping,
                      .begin = start,
                      .count = position + 1 - start,
                      .relevance = relevance(start, position)});
  for (Index target = first_target; target < end_target; ++target) {
    check_interrupt();
    const ols::ScaledRows& rows = fitter_.load(target);
    const Index newest = start + rows.counts.newest_row;
    const bool is_idle =
        job_.model.decays() && timeline.decay_ticks(newest, position) > job_.model.longest_idle();
    const ols::Fit fit = fitter_.solve(rows.counts.nobs >= job_.model.min_obs && !is_idle);
    for (Index i = 0; i < std::ssize(later_slots_); ++i) {
      if (later_slots_[i] != kNowhere)
        report_later_row(i, target, fit_at(rows, fit, first_later_ + i));
    }
    if (slot_ == kNowhere) continue;
    const Index offset = slot_ * job_.panel.targets + target;
    report_row(fit_at(rows, fit, position + job_.forecast.shift), job_.outputs.data[kFitted],
               job_.outputs.data[kResid], offset);
    fitter_.report(fit, {job_.outputs, offset, nullptr});
  }
}

void Refitter::give_up(Index position, Index target) {
  if (!locate(position)) return;
  for (Index i = 0; i < std::ssize(later_slots_); ++i) {
    if (later_slots_[i] != kNowhere) report_later_row(i, target, {kNaN, kNaN});
  }
  if (slot_ == kNowhere) return;
  const Index offset = slot_ * job_.panel.targets + target;
  if (job_.outputs.status[offset] == kTooFew) return;
  job_.outputs.status[offset] = kOutOfRange;
  erase(~only_fields(kNobs, kResidOos), offset);  // that resid_oos is an earlier window's
}

void Refitter::erase_errors(Index position, Index target) {
  if (locate(position) && slot_ != kNowhere)
    erase(fields_with(kByCov), slot_ * job_.panel.targets + target);
}

void Refitter::erase(FieldSet fields, Index offset) const {
  for_each_field(fields & job_.outputs.fields, [&](Field field) {
    const Index planes = plane_count(field, job_.model.regressors, job_.model.intercept);
    for (Index plane = 0; plane < planes; ++plane) job_.outputs.plane(field, plane)[offset] = kNaN;
  });
}

void Refitter::report_later_row(Index i, Index target, ols::RowFit fit) const {
  const Index offset = later_slots_[i] * job_.panel.targets + target;
  report_row(fit, job_.forecast.fitted, job_.forecast.resid, offset);
}

const double* Refitter::relevance(Index start, Index last) {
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

void refit(const RollingJob& job, Threads threads) {
  const Timeline& timeline = job.timeline;
  const Index targets = job.panel.targets;
  const Index tiles = (targets + kTargetsPerTask - 1) / kTargetsPerTask;
  const std::vector<Index> positions = windows_to_refit(job);
  const Index windows = timeline.keeps_all ? job.panel.rows : Index(positions.size());
  parallel_for(windows * tiles, threads, [&]() -> Worker {
    return [&, refitter = std::make_shared<Refitter>(job)](Index task) {
      const Index window = task / tiles, first = task % tiles * kTargetsPerTask;
      refitter->run(timeline.keeps_all ? window : positions[window], first,
                    std::min(targets, first + kTargetsPerTask));
    };
  });
}

}  // namespace lw
