// Sums of squares over clusters of rows, in one pass and with memory only for the open clusters.
#pragma once

#include "ols/report/scores.hpp"

namespace lw::ols {

// Adds the square of each vector that it takes to an upper triangle, a block of them at a time.
class SumOfSquares {
 public:
  SumOfSquares(Index size, Buffer& memory);

  // Its entries lie `step` apart.
  void add(const double* vector, Index step) {
    for (Index k = 0; k < waiting_.count; ++k) doubles(waiting_[k])[count_] = vector[k * step];
    if (++count_ == kBlockPacks * kLanes) flush();
  }
  std::vector<double> finish();

 private:
  void flush();

  Columns<Lanes> waiting_;
  Index count_ = 0;
  std::vector<double> square_;
};

// Summing the squares of every run of lags + 1 times gives two of them Bartlett's weight, times
// lags + 1.
class BartlettRuns {
 public:
  BartlettRuns(Index size, Index lags) : size_(size), span_(lags + 1), so_far_(size), run_(size) {}

  // Takes the total of the next time.
  void add(const double* vector, Index step, SumOfSquares& squares);
  void finish(SumOfSquares& squares);

 private:
  double* earlier(Index time) { return ring_.data() + time % span_ * size_; }

  Index size_, span_, times_ = 0;
  Index place_ = 0;  // of the next time in the ring
  std::vector<double> so_far_, run_;
  std::vector<double> ring_;  // `so_far_` at each of the last `span_` times
};

// One way of the clusters. Without codes each row is a cluster of its own.
class ClusterSums {
 public:
  ClusterSums(const ScaledRows& rows, const Clusters& clusters, Index way, Index size,
              ClusterMemory& memory);

  // Comes first.
  void find_last_rows();
  // Takes the scores of the sample's rows from `first` on, where those are `usable`. Blocks must
  // come in order.
  void add(Index first, const double* usable, const Columns<Lanes>& scores);
  std::vector<double> finish();
  // Those with a row that was usable.
  Index count() const { return count_; }

 private:
  static constexpr Index kNoSlot = -1;

  void add_run(const double* usable, const Columns<Lanes>& scores, Index begin, Index end,
               ClusterMemory::Entry& cluster);
  Index open();
  void close(const double* total, Index step);

  const Sample& sample_;
  const Index* codes_;  // by row of the panel
  ClusterMemory::Entry* entries_ = nullptr;
  Index size_, count_ = 0;
  std::vector<double> totals_;  // a *slot* of `size_` numbers for each open cluster
  std::vector<Index> free_slots_;
  SumOfSquares squares_;
  std::optional<BartlettRuns> runs_;
};

}  // namespace lw::ols
