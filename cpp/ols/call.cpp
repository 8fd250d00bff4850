#include "ols/call.hpp"

#include "ols/effects/absorbed_fit.hpp"
#include "ols/fitter.hpp"
#include "ols/kept_targets.hpp"
#include "ols/lanes/lane_fitter.hpp"
#include "ols/lanes/own_designs.hpp"
#include "ols/lanes/shared_design.hpp"

namespace lw::ols {
namespace {

// One thread's fits, one at a time.
class GroupFitter {
 public:
  explicit GroupFitter(const Call& call) : call_(call), kept_(call) {}

  // `threads` share the passes over this one fit.
  void fit(Index group, Index target, Threads threads) {
    const RowPlanes planes = RowPlanes::of(call_.row_outputs, target * call_.panel.rows);
    if (call_.absorbed.ways == 0) {
      enter(group, threads);
      if (kept_.is_wanted())
        kept_.keep(sample_of(group), target, doubles(fitter_->read(target)), 1);
      return solve(target, call_.outputs, planes);
    }
    if (!absorbed_) absorbed_ = std::make_unique<AbsorbedFit>(call_);
    if (group != std::exchange(group_, group)) absorbed_->set_sample(sample_of(group), threads);
    absorbed_->fit(target, {call_.outputs, call_.offset_of(group, target), &call_.nulls}, planes);
  }

  // What the lanes have left: the whole fit, or only some of its `fields`.
  void mend(const Seat& seat, bool is_whole, FieldSet fields) {
    note_path<"fits that leave the lanes">();
    enter(seat.sample.group, {});
    Outputs outputs = call_.outputs;
    if (!is_whole) outputs.fields &= fields;
    const RowPlanes planes = RowPlanes::of(call_.row_outputs, seat.target * call_.panel.rows);
    solve(seat.target, outputs, is_whole ? planes : RowPlanes{});
  }

 private:
  Sample sample_of(Index group) const { return Sample::of_group(call_.grouping, group); }

  void enter(Index group, Threads threads) {
    if (!fitter_)
      fitter_ = std::make_unique<Fitter>(call_.panel, call_.options, call_.outputs.fields,
                                         call_.clusters);
    if (group != std::exchange(group_, group)) fitter_->set_sample(sample_of(group), threads);
  }

  void solve(Index target, const Outputs& outputs, const RowPlanes& planes) {
    const ScaledRows& rows = fitter_->load(target);
    const Fit fit = fitter_->solve(rows.counts.nobs >= call_.options.min_obs);
    fitter_->report(fit, {outputs, call_.offset_of(group_, target), &call_.nulls}, planes);
  }

  const Call& call_;
  Index group_ = kNowhere;
  KeptTargets kept_;
  std::unique_ptr<Fitter> fitter_;
  std::unique_ptr<AbsorbedFit> absorbed_;
};

// One thread's fits in the lanes, a pack at a time.
class PackFitter {
 public:
  static constexpr Index kSmallFitsPerTask = 256;

  explicit PackFitter(const Call& call) : call_(call), kept_(call), doubtful_(call) {}

  // Some neighbouring targets of a group that suits SharedDesign.
  void fit_targets(Index group, Index first, Index end) {
    seats_.clear();
    for (Index target = first; target < end; ++target)
      seats_.push_back({Sample::of_group(call_.grouping, group), target});
    fit_pack(sharing_, seats_);
  }

  // Fits count by group, and then by target. It passes over those that are not small.
  void fit_small(Index first, Index end, Index most_rows) {
    const Index targets = call_.panel.targets;
    seats_.clear();
    for (Index group = first / targets; group * targets < end; ++group) {
      if (call_.rows_of(group) > most_rows) continue;
      const Sample sample = Sample::of_group(call_.grouping, group);
      const Index end_target = std::min(targets, end - group * targets);
      for (Index target = std::max<Index>(0, first - group * targets); target < end_target;
           ++target)
        seats_.push_back({sample, target});
    }
    // A pack takes as long as its longest fit.
    const auto rows_of = [](const Seat& seat) { return seat.sample.count; };
    if (targets < kLanes && !std::ranges::is_sorted(seats_, {}, rows_of))
      std::ranges::stable_sort(seats_, {}, rows_of);
    for (std::span<const Seat> left = seats_; !left.empty();) {
      const std::span<const Seat> pack = left.first(std::min<std::size_t>(kLanes, left.size()));
      left = left.subspan(pack.size());
      if (pack.size() == 1) {
        fit_pack(alone_, pack);
      } else {
        note_path<"fits in lanes">();
        fit_pack(together_, pack);
      }
    }
  }

 private:
  template <class Designs>
  void fit_pack(std::optional<LaneFitter<Designs>>& lanes, std::span<const Seat> pack) {
    using V = typename Designs::Value;
    constexpr FieldSet kOfErrors =
        fields_with(kByCov) | only_fields(kOrigin, kRoot, kMeat, kVarianceFloor, kUnmeasured);
    if (!lanes) lanes.emplace(call_);
    const typename LaneFitter<Designs>::Doubts doubts = lanes->fit(pack);
    const auto* const y = reinterpret_cast<const double*>(lanes->given_y());
    for (int lane = 0; kept_.is_wanted() && lane < std::ssize(pack); ++lane)
      kept_.keep(pack[lane].sample, pack[lane].target, y + lane, kLanesOf<V>);
    if (!any(doubts.fits || doubts.errors || doubts.centred_slopes)) return;

    for (int lane = 0; lane < std::ssize(pack); ++lane) {
      FieldSet fields = 0;
      if (lane_of(doubts.errors, lane)) fields |= kOfErrors;
      if (lane_of(doubts.centred_slopes, lane)) fields |= only_field(kCentredBeta);
      const bool is_whole = lane_of(doubts.fits, lane);
      if (is_whole || fields != 0) doubtful_.mend(pack[lane], is_whole, fields);
    }
  }

  const Call& call_;
  KeptTargets kept_;
  GroupFitter doubtful_;
  std::vector<Seat> seats_;
  std::optional<LaneFitter<OwnDesigns<double>>> alone_;
  std::optional<LaneFitter<OwnDesigns<Lanes>>> together_;
  std::optional<LaneFitter<SharedDesign>> sharing_;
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

// The groups whose fits are not small. Their targets go in the lanes, or threads share their fits,
// or else the rows of each. The last is for large fits that are too few to keep them all busy.
struct OtherGroups {
  std::vector<Index> sharing_design, sharing_fits, sharing_rows;

  Index size() const {
    return std::ssize(sharing_design) + std::ssize(sharing_fits) + std::ssize(sharing_rows);
  }
};

OtherGroups find_other_groups(const Call& call, Index most_rows_in_lanes, Threads threads) {
  constexpr Index kFitsPerThread = 4;
  OtherGroups others;
  for (Index group = 0; group < call.grouping.groups(); ++group) {
    const Index rows = call.rows_of(group);
    if (rows <= most_rows_in_lanes) continue;
    if (SharedDesign::suits(call, rows)) {
      others.sharing_design.push_back(group);
    } else if (has_slabs(rows, call.regressors() + 1)) {
      others.sharing_rows.push_back(group);
    } else {
      others.sharing_fits.push_back(group);
    }
  }
  if (std::ssize(others.sharing_rows) * call.panel.targets >= kFitsPerThread * threads.count) {
    others.sharing_fits.insert(others.sharing_fits.begin(), others.sharing_rows.begin(),
                               others.sharing_rows.end());
    others.sharing_rows.clear();
  }
  return others;
}

void fit_each(const Call& call, const std::vector<Index>& groups, Threads of_fits,
              Threads of_rows) {
  const Index targets = call.panel.targets;
  parallel_for(std::ssize(groups) * targets, of_fits, [&]() -> Worker {
    return [&, fitter = std::make_shared<GroupFitter>(call)](Index task) {
      fitter->fit(groups[task / targets], task % targets, of_rows);
    };
  });
}

void fit_targets_in_lanes(const Call& call, const std::vector<Index>& groups, Threads threads) {
  const Index targets = call.panel.targets, packs = packs_for(targets);
  parallel_for(std::ssize(groups) * packs, threads, [&]() -> Worker {
    return [&, fitter = std::make_shared<PackFitter>(call)](Index task) {
      const Index first = task % packs * kLanes;
      fitter->fit_targets(groups[task / packs], first, std::min(targets, first + kLanes));
    };
  });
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

  const Index most_rows = most_rows_in_lanes(call);
  const OtherGroups others = find_other_groups(call, most_rows, threads);
  fit_each(call, others.sharing_rows, {1, threads.poll}, threads);
  fit_each(call, others.sharing_fits, threads, {});
  fit_targets_in_lanes(call, others.sharing_design, threads);
  if (others.size() == groups) return;

  constexpr Index kPerTask = PackFitter::kSmallFitsPerTask;
  const Index fits = groups * targets;
  parallel_for((fits + kPerTask - 1) / kPerTask, threads, [&]() -> Worker {
    return [&, fitter = std::make_shared<PackFitter>(call)](Index task) {
      fitter->fit_small(task * kPerTask, std::min(fits, (task + 1) * kPerTask), most_rows);
    };
  });
}

}  // namespace lw::ols
