#include "rolling/strand_sweep.hpp"

namespace lw {
namespace {

constexpr Index kStagedBytes = 1 << 17;

}  // namespace

StrandSweep::StrandSweep(const RollingJob& job, Kernel& general_kernel, bool repairs)
    : job_(job),
      kernel_(general_kernel),
      is_selective_(repairs && !job.outputs.wants(kNobs, kResidOos)),
      tail_(job.panel, job.timeline, job.model),
      head_(job.panel, job.timeline, job.model) {
  std::array<Index, kFieldCount + 1> first_plane{};
  for (int field = 0; field < kFieldCount; ++field) {
    const Index count = plane_count(Field(field), job.model.regressors, job.model.intercept);
    first_plane[field + 1] = first_plane[field] + (job.outputs.wants(Field(field)) ? count : 0);
  }
  const Index planes = std::max<Index>(1, first_plane.back());
  chunk_rows_ = std::clamp<Index>(kStagedBytes / (planes * sizeof(Lanes)), 4, 256);
  Lanes* const memory = staged_planes_.reserve(planes * chunk_rows_);
  for (int field = 0; field < kFieldCount; ++field) {
    if (job.outputs.wants(Field(field))) {
      staged_.data[field] = doubles(memory + first_plane[field] * chunk_rows_);
    }
  }
  staged_.fields = job.outputs.fields;
  staged_.plane_size = chunk_rows_ * kLanes;
  staged_status_.resize(staged_.plane_size);
  staged_.status = staged_status_.data();
}

void StrandSweep::add(const Segment& segment, Index target) {
  segments_[used_] = segment;
  targets_[used_] = target;
  if (++used_ == kLanes) flush();
}

void StrandSweep::flush() {
  if (used_ == 0) return;
  Depths depths{};
  Index steps = 0;
  for (int lane = 0; lane < used_; ++lane) {
    depths[lane] = segments_[lane].tail_rows();
    steps = std::max(steps, segments_[lane].head_rows());
  }
  queue_.begin(kernel_, job_.model, 1, std::ranges::max(depths), *this);
  for (Index step = 0; step < steps; step += chunk_rows_) {
    sweep_chunk(step, std::min(chunk_rows_, steps - step), depths);
  }
  used_ = 0;
}

Rows StrandSweep::tail_rows(const Depths& skipped, Index count) {
  std::array<Strand, kLanes> strands{};
  for (int lane = 0; lane < used_; ++lane) {
    const Segment& segment = segments_[lane];
    strands[lane] = {targets_[lane], segment.edge - skipped[lane] - count, segment.tail,
                     segment.edge};
  }
  tail_.load(strands, count);
  return tail_.rows();
}

void StrandSweep::sweep_chunk(Index first_step, Index steps, Depths& depths) {
  const Timeline& timeline = job_.timeline;
  const bool looks_ahead = job_.outputs.wants(kResidOos);
  std::array<Strand, kLanes> strands{};
  for (int lane = 0; lane < used_; ++lane) {
    const Segment& segment = segments_[lane];
    const Index begin = segment.edge + first_step;
    const Index end = std::min(segment.end + looks_ahead, timeline.group_end(segment));
    strands[lane] = {targets_[lane], begin, begin, end};
    timeline.find_slots(begin, steps + 1, end, slots_[lane]);
  }
  head_.load(strands, steps + 1);
  const Rows rows = head_.rows();

  Index depth = std::ranges::max(depths);
  Report report{.outputs = &staged_, .targets = kLanes, .last = {}, .next = {}};
  if (job_.slides()) {
    report.offset = 0;
    queue_.slide(rows, steps, timeline.depth(segments_[0], strands[0].begin, depth), *this, report,
                 kLanes);
    return scatter(first_step, steps);
  }
  for (Index i = 0; i < steps; ++i) {
    queue_.push(rows[i]);
    bool wanted = timeline.keeps_all;
    for (int lane = 0; !wanted && lane < used_; ++lane) {
      wanted = slots_[lane][i] != kNowhere || (looks_ahead && slots_[lane][i + 1] != kNowhere);
    }
    if (!wanted) continue;

    report.last = rows[i];
    report.offset = i * kLanes;
    if (looks_ahead) {
      report.next = rows[i + 1];
      report.next_offset = report.offset;
    }
    if (!timeline.clock) {
      // Counting rows, all lanes can share one depth: a shorter tail is padded with missing rows.
      depth = timeline.depth(segments_[0], strands[0].begin + i, depth);
      queue_.solve(depth, *this, report);
      continue;
    }
    for (int lane = 0; lane < used_; ++lane) {
      const Index position = std::min(strands[lane].begin + i, segments_[lane].end - 1);
      depths[lane] = timeline.depth(segments_[lane], position, depths[lane]);
    }
    queue_.solve(depths, *this, report);
  }
  scatter(first_step, steps);
}

void StrandSweep::scatter(Index first_step, Index steps) {
  const Outputs& outputs = job_.outputs;
  const Index targets = job_.panel.targets;
  Index counts[kLanes];
  for (int lane = 0; lane < used_; ++lane) {
    counts[lane] = std::min(steps, segments_[lane].head_rows() - first_step);
    for (Index i = 0; is_selective_ && i < counts[lane]; ++i) {
      Index& slot = slots_[lane][i];
      if (slot != kNowhere && (staged_.status[i * kLanes + lane] == kTooFew ||
                               outputs.status[slot * targets + targets_[lane]] != kTooFew)) {
        slot = kNowhere;
      }
    }
  }
  const bool in_order = job_.timeline.keeps_all && !job_.timeline.grouping.order && !is_selective_;
  const auto copy = [&](const auto* staged, auto* plane, bool for_next_row) {
    for (int lane = 0; lane < used_; ++lane) {
      const Index count = counts[lane],
                  step = targets, *const slots = slots_[lane].data() + for_next_row;
      const auto* const from = staged + lane;
      auto* const to = plane + targets_[lane];
      if (in_order && !for_next_row) {
        const Index first = slots[0];
#pragma GCC unroll 4
        for (Index i = 0; i < count; ++i) to[(first + i) * step] = from[i * kLanes];
      } else {
        for (Index i = 0; i < count; ++i) {
          if (slots[i] != kNowhere) to[slots[i] * step] = from[i * kLanes];
        }
      }
    }
  };
  copy(staged_.status, outputs.status, false);
  for (int index = 0; index < kFieldCount; ++index) {
    const Field field = Field(index);
    if (!outputs.wants(field)) continue;
    const Index planes = plane_count(field, job_.model.regressors, job_.model.intercept);
    for (Index plane = 0; plane < planes; ++plane) {
      copy(staged_.plane(field, plane), outputs.plane(field, plane), field == kResidOos);
    }
  }
}

}  // namespace lw
