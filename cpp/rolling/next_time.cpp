#include "rolling/next_time.hpp"

namespace lw {
namespace {

// The window is solved again for each so many rows.
constexpr Index kRowsAtOnce = 256;

}  // namespace

// How many rows the window that ends at `position` predicts, or 0 if none of them is reported.
Index NextTime::rows_after(Index position, Index end) const {
  const Index rows = job_.timeline.rows_predicted(position, end);
  return rows > 0 && job_.timeline.keeps_any(position + 1, position + 1 + rows) ? rows : 0;
}

void NextTime::solve(WindowQueue& queue, const Depths& depths, RowSource& source, Index width) {
  residuals_.resize(block_.size() * width);
  Outputs staged = job_.outputs;
  staged.data[kResidOos] = residuals_.data();
  queue.solve(depths, source,
              {.outputs = &staged,
               .targets = width,
               .next = block_.rows(),
               .next_count = block_.size(),
               .next_offset = 0});
}

// Copies `targets` lanes from lane `from` on, for the positions from `begin`, to offset `to` on.
void NextTime::store(Index begin, Index count, Index from, Index width, Index to, Index targets) {
  job_.timeline.find_slots(begin, count, begin + count, slots_);
  for (Index i = 0; i < count; ++i) {
    if (slots_[i] == kNowhere) continue;
    std::copy_n(&residuals_[i * width + from], targets,
                job_.outputs.plane(kResidOos) + (slots_[i] * job_.panel.targets + to));
  }
}

void NextTime::predict(WindowQueue& queue, const Depths& depths, RowSource& source, Index position,
                       Index end, Index target, Index targets) {
  const Index rows = rows_after(position, end);
  for (Index done = 0; done < rows; done += kRowsAtOnce) {
    const Index begin = position + 1 + done, count = std::min(kRowsAtOnce, rows - done);
    block_.load(Rectangle{begin, count, target, targets});
    solve(queue, depths, source, targets);
    store(begin, count, 0, targets, target, targets);
  }
}

void NextTime::predict(WindowQueue& queue, const Depths& depths, RowSource& source,
                       const std::array<Lane, kLanes>& lanes) {
  std::array<Index, kLanes> rows;
  for (int lane = 0; lane < kLanes; ++lane)
    rows[lane] = rows_after(lanes[lane].position, lanes[lane].end);
  for (Index done = 0, most = std::ranges::max(rows); done < most; done += kRowsAtOnce) {
    Strands area{.used = kLanes, .rows = std::min(kRowsAtOnce, most - done)};
    for (int lane = 0; lane < kLanes; ++lane) {
      const Index first = lanes[lane].position + 1;
      area.lanes[lane] = {lanes[lane].target, first + done, first, first + rows[lane]};
    }
    block_.load(area);
    solve(queue, depths, source, kLanes);
    for (int lane = 0; lane < kLanes; ++lane) {
      const Index count = std::clamp<Index>(rows[lane] - done, 0, area.rows);
      store(area.lanes[lane].begin, count, lane, kLanes, lanes[lane].target, 1);
    }
  }
}

}  // namespace lw
