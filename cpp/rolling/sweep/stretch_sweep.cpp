#include "rolling/sweep/stretch_sweep.hpp"

#include <atomic>

#include "base/paths.hpp"
#include "rolling/kernel/kernels.hpp"
#include "rolling/sweep/spikes.hpp"
#include "rolling/sweep/strand_sweep.hpp"
#include "simd/underflow.hpp"

namespace lw {
namespace {

class StretchSweep {
 public:
  StretchSweep(const RollingJob& job, const Plan& plan) : job_(job), plan_(plan) {}

  // The rows of a group, from its start.
  void add(const Segment& rows) {
    const Index targets = job_.panel.targets, first = std::ssize(stretches_);
    for (Index begin = rows.edge, end; begin < rows.end; begin = end) {
      end = std::min(rows.end, begin + job_.model.stretch_rows(begin - rows.edge));
      const Segment stretch{.tail = begin, .edge = begin, .end = end, .group = rows.group};
      for (Index target = 0; target < targets; ++target)
        stretches_.push_back({stretch, target, 0, stretch.head_rows()});
    }
    for (Index target = 0; target < targets; ++target)
      series_.push_back({rows, target, first + target, std::ssize(stretches_)});
  }

  void run(Threads threads) {
    if (series_.empty()) return;
    note_path<"stretches in lanes">();
    const Index packs = packs_for(std::ssize(stretches_));
    packs_.resize(packs);
    enum Stage { kFactor, kFindPrefixes, kSweep };
    parallel_stages(
        std::array<Index, 3>{packs, std::ssize(series_), packs}, threads, [&]() -> StageWorker {
          return
              [this, packs, own = std::make_shared<Scratch>(job_, plan_)](int stage, Index task) {
                const FlushToZero flushing(job_.model.has_relevance());
                // Later stretches are longer, and should not be what the other threads wait for.
                const Index pack = packs - 1 - task;
                if (stage == kFactor) factor(pack, *own->kernel, own->loaded);
                if (stage == kFindPrefixes) find_prefixes(series_[task], *own->kernel, own->states);
                if (stage == kSweep) sweep(pack, own->strands);
              };
        });

    std::erase_if(series_, [](const Series& series) { return !series.may_have_spike; });
    parallel_for(std::ssize(series_), threads, [&] {
      return [&](Index task) {
        const FlushToZero flushing(job_.model.has_relevance());
        const Series& series = series_[task];
        mend_spikes(job_, series.rows, series.rows.edge, series.target, series.target + 1);
      };
    });
  }

 private:
  // One target in one group. Its stretches lie as many apart as there are targets.
  struct Series {
    Segment rows;
    Index target;
    Index first, end;  // in stretches_
    bool may_have_spike = false;
  };
  // Of neighbouring stretches, one in each lane.
  struct Pack {
    Buffer state;  // their factors, and later their prefixes
    SpikeScreen screen;
  };

  // Of one thread.
  struct Scratch {
    Scratch(const RollingJob& job, const Plan& plan)
        : kernel(make_general_kernel(job.model, plan.kernel)),
          loaded(job, plan, job.panel),
          strands(job, plan, *kernel) {}

    std::unique_ptr<Kernel> kernel;
    LoadedRows loaded;
    Buffer states;
    StrandSweep strands;
  };

  std::span<const StrandSweep::Task> stretches_of(Index pack) const {
    const auto rest = std::span(stretches_).subspan(pack * kLanes);
    return rest.first(std::min<std::size_t>(rest.size(), kLanes));
  }

  void factor(Index index, Kernel& kernel, LoadedRows& loaded) {
    Pack& pack = packs_[index];
    TileFactors factors(kernel, job_.model, 1);
    Lanes* const state = factors.cleared(pack.state.reserve(factors.size));
    pack.screen.resize(1, job_.panel.regressors);
    pack.screen.clear();

    const auto stretches = stretches_of(index);
    const Index longest = std::ranges::max(stretches, {}, &StrandSweep::Task::end).end;
    const Index rows_per_load = plan_.strands.rows_per_load;
    for (Index done = 0; done < longest; done += rows_per_load) {
      Strands area{.used = int(stretches.size()), .rows = std::min(rows_per_load, longest - done)};
      for (int lane = 0; lane < area.used; ++lane) {
        const Segment& rows = stretches[lane].segment;
        area.lanes[lane] = {.target = stretches[lane].target,
                            .begin = rows.edge + done,
                            .first = rows.edge,
                            .end = rows.end};
      }
      loaded.load(area);
      loaded.screen(0, pack.screen);
      factors.add_later(loaded.rows(), area.rows, state, state);
    }
    if (factors.packs.has_extremes) has_extremes_ = true;
  }

  // All lanes do the same here. Each series writes only its own lanes of the packs.
  void find_prefixes(Series& series, Kernel& kernel, Buffer& scratch) {
    TileFactors factors(kernel, job_.model, 1);
    factors.packs.has_extremes = has_extremes_;
    const Index size = factors.size;
    Lanes* const prefix = factors.cleared(scratch.reserve(3 * size));
    Lanes* const stretch = prefix + size;
    SpikeScreen screen;
    screen.resize(1, job_.panel.regressors);
    screen.clear();

    for (Index place = series.first; place < series.end; place += job_.panel.targets) {
      check_interrupt();
      const Pack& pack = packs_[place / kLanes];
      const int lane = int(place % kLanes);
      Lanes* const state = pack.state.data();
      for (Index i = 0; i < size; ++i) {
        stretch[i] = state[i][lane];
        state[i][lane] = prefix[i][0];
      }
      factors.extend(prefix, stretch, stretch + size);
      screen.merge_lane(pack.screen, lane);
    }
    series.may_have_spike = any(screen.suspects(0));
  }

  void sweep(Index index, StrandSweep& strands) {
    const auto stretches = stretches_of(index);
    Index most_rows_before = 0;
    bool is_reported = false;
    for (const StrandSweep::Task& stretch : stretches) {
      const Index group_start = job_.timeline.grouping.edges[stretch.segment.group];
      most_rows_before = std::max(most_rows_before, stretch.segment.edge - group_start);
      is_reported |= job_.reports(stretch.segment);
    }
    if (!is_reported) return;
    const Prefix prefix{.state = packs_[index].state.data(),
                        .most_rows = most_rows_before,
                        .has_extremes = has_extremes_};
    strands.sweep_stretches(stretches, prefix);
  }

  const RollingJob& job_;
  const Plan& plan_;
  std::vector<Series> series_;
  std::vector<StrandSweep::Task> stretches_;  // by group, then by time, then by target
  std::vector<Pack> packs_;
  std::atomic<bool> has_extremes_ = false;  // in any stretch
};

}  // namespace

Index sweep_stretches(const RollingJob& job, const Plan& plan, Threads threads) {
  if (job.panel.rows < plan.strands.least_stretched_rows) return 0;
  const Timeline& timeline = job.timeline;
  StretchSweep sweep(job, plan);
  Index rows = 0;
  for (Index group = 0; group < timeline.grouping.groups(); ++group) {
    const Segment whole = timeline.segment_at(timeline.grouping.edges[group], group);
    if (whole.head_rows() < plan.strands.least_stretched_rows) continue;
    rows += whole.head_rows();
    if (job.reports(whole)) sweep.add(job.needed(whole));
  }
  sweep.run(threads);
  return rows;
}

}  // namespace lw
