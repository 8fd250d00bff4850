#include "ols/report/cluster_sums.hpp"

namespace lw::ols {

SumOfSquares::SumOfSquares(Index size, Buffer& memory) : waiting_{}, square_(size * size) {
  waiting_ = {memory.reserve(size * kBlockStride), size, 0, kBlockStride};
}

void SumOfSquares::flush() {
  waiting_.packs = packs_for(count_);
  for (Index k = 0; k < waiting_.count; ++k)
    std::fill(doubles(waiting_[k]) + count_, doubles(waiting_[k] + waiting_.packs), 0.0);
  add_products(waiting_, square_.data());
  count_ = 0;
}

std::vector<double> SumOfSquares::finish() {
  if (count_ > 0) flush();
  return std::move(square_);
}

void BartlettRuns::add(const double* vector, Index step, SumOfSquares& squares) {
  if (times_ < span_) ring_.resize(ring_.size() + size_);
  double* const before_run = ring_.data() + place_ * size_;
  ++times_;
  place_ = place_ + 1 == span_ ? 0 : place_ + 1;
  for (Index k = 0; k < size_; ++k) {
    so_far_[k] += vector[k * step];
    run_[k] = so_far_[k] - before_run[k];
    before_run[k] = so_far_[k];
  }
  squares.add(run_.data(), 1);
}

void BartlettRuns::finish(SumOfSquares& squares) {
  // The runs that go past the last time.
  for (Index time = std::max<Index>(0, times_ - span_); time + 1 < times_; ++time) {
    for (Index k = 0; k < size_; ++k) run_[k] = so_far_[k] - earlier(time)[k];
    squares.add(run_.data(), 1);
  }
  // Runs that hold all times are alike, so one more stands for any beyond the first.
  const double more = double(std::max<Index>(0, span_ - times_));
  for (Index k = 0; k < size_; ++k) run_[k] = so_far_[k] * std::sqrt(more);
  squares.add(run_.data(), 1);
}

ClusterSums::ClusterSums(const ScaledRows& rows, const Clusters& clusters, Index way, Index size,
                         ClusterMemory& memory)
    : sample_(rows.source.sample),
      codes_(clusters.ways > 0 ? clusters.codes + way * clusters.rows : nullptr),
      size_(size),
      squares_(size, memory.waiting[way]) {
  if (rows.options.cov == CovarianceKind::kHac) runs_.emplace(size, rows.options.hac_lags);
  if (!codes_) return;
  // Not initialised, so that only the entries of this sample's clusters are ever touched.
  if (!memory.entries[way])
    memory.entries[way].reset(new ClusterMemory::Entry[clusters.most_levels]);
  entries_ = memory.entries[way].get();
}

void ClusterSums::find_last_rows() {
  if (!codes_) return;
  for (Index i = 0; i < sample_.count; ++i) entries_[codes_[sample_.row(i)]] = {i, kNoSlot};
}

Index ClusterSums::open() {
  if (free_slots_.empty()) {
    totals_.resize(totals_.size() + size_);
    return std::ssize(totals_) - size_;
  }
  const Index slot = free_slots_.back();
  free_slots_.pop_back();
  std::fill_n(totals_.data() + slot, size_, 0.0);
  return slot;
}

void ClusterSums::close(const double* total, Index step) {
  ++count_;
  if (runs_) {
    runs_->add(total, step, squares_);
  } else {
    squares_.add(total, step);
  }
}

// Neighbouring rows of one cluster are summed in registers.
void ClusterSums::add_run(const double* usable, const Columns<Lanes>& scores, Index begin,
                          Index end, ClusterMemory::Entry& cluster) {
  if (std::find(usable + begin, usable + end, 1.0) == usable + end) return;
  if (cluster.slot == kNoSlot) cluster.slot = open();
  double* const total = totals_.data() + cluster.slot;
  if (end - begin == 1) {
    const double* const score = doubles(scores.data) + begin;
    const Index step = scores.stride * kLanes;
    for (Index k = 0, size = size_; k < size; ++k) total[k] += score[k * step];
    return;
  }
  for (Index k = 0; k < size_; ++k) {
    const double* const column = doubles(scores[k]);
    total[k] += weighted_sum(usable, begin, end, [column](Index i) { return column[i]; });
  }
}

void ClusterSums::add(Index first, const double* usable, const Columns<Lanes>& scores) {
  const Index rows = std::min(scores.packs * kLanes, sample_.count - first);
  const Index step = scores.stride * kLanes;
  const auto code_at = [&](Index i) { return codes_[sample_.row(first + i)]; };
  for (Index i = 0, end = 0; i < rows; i = end) {
    end = i + 1;
    ClusterMemory::Entry* const cluster = codes_ ? entries_ + code_at(i) : nullptr;
    const bool is_alone = !cluster || (cluster->last_row == first + i && cluster->slot == kNoSlot);
    if (is_alone) {
      if (usable[i] != 0) close(doubles(scores.data) + i, step);
      continue;
    }
    while (end < rows && code_at(end) == code_at(i)) ++end;
    add_run(usable, scores, i, end, *cluster);
    if (cluster->last_row >= first + end || cluster->slot == kNoSlot) continue;
    close(totals_.data() + cluster->slot, 1);
    free_slots_.push_back(cluster->slot);
  }
}

std::vector<double> ClusterSums::finish() {
  if (runs_) runs_->finish(squares_);
  return squares_.finish();
}

}  // namespace lw::ols
