// The scores of a small fit in each lane, summed by one way of clusters, or by time under HAC.
#pragma once

#include "ols/lanes/lane_design.hpp"

namespace lw::ols {

// Each lane numbers its clusters in the order of their first rows with weight. Those beyond its
// own count have totals of 0, which change no bit of its sums.
template <class V>
class LaneClusters {
 public:
  // `size` scores for each row. Without codes each row is a cluster of its own.
  LaneClusters(const Clusters& clusters, Index size) : clusters_(clusters), size_(size) {
    assert(clusters.ways <= 1);
  }

  // Empties the totals, and leaves room for `lags` more.
  void assign(std::span<const Seat> seats, const auto& rows, Index lags) {
    // Not initialised, so that only the entries of these samples' clusters are ever touched.
    if (clusters_.ways > 0 && !number_of_code_)
      number_of_code_.reset(new Index[clusters_.most_levels]);
    numbers_.assign(rows.packs * kLanesOf<V>, kNone);
    count = 0.0;
    most_ = 0;
    for (int lane = 0; lane < std::ssize(seats); ++lane) {
      const Index found = number(seats[lane].sample, rows.weights, lane);
      lane_of(count, lane) = double(found);
      most_ = std::max(most_, found);
    }
    length_ = most_ + lags;
    totals_.assign(size_ * length_, V(0.0));
  }

  // Takes the scores of the rows from `first` on.
  void add(Index first, const Columns<V>& scores) {
    for (Index i = 0; i < scores.packs; ++i) {
      for (int lane = 0; lane < kLanesOf<V>; ++lane) {
        const Index number = numbers_[(first + i) * kLanesOf<V> + lane];
        if (number == kNone) continue;
        for (Index k = 0; k < size_; ++k)
          lane_of(totals_[k * length_ + number], lane) += lane_of(scores[k][i], lane);
      }
    }
  }

  // Adds the squares of the totals to an upper triangle. With lags, those are the totals of every
  // run of lags + 1 times, as in BartlettRuns.
  void add_squares(V* square) {
    const Columns<V> totals{totals_.data(), size_, length_, length_};
    const Index span = length_ - most_ + 1;
    for (Index k = 0; span > 1 && k < size_; ++k) {
      V* const column = totals[k];
      for (Index time = 1; time < length_; ++time) column[time] += column[time - 1];
      for (Index time = length_ - 1; time >= span; --time)
        column[time] = column[time] - column[time - span];
    }
    add_products(totals, square);
  }

  V count = 0.0;  // of the clusters with weight

 private:
  static constexpr Index kNone = -1;

  // Returns how many clusters the lane has.
  Index number(const Sample& sample, const auto* weights, int lane) {
    const bool has_codes = clusters_.ways > 0;
    for (Index i = 0; has_codes && i < sample.count; ++i)
      number_of_code_[clusters_.of(0, sample.row(i))] = kNone;
    Index found = 0;
    for (Index i = 0; i < sample.count; ++i) {
      if (!(lane_of(weights[i], lane) > 0)) continue;
      Index& of_row = numbers_[i * kLanesOf<V> + lane];
      if (!has_codes) {
        of_row = found++;
        continue;
      }
      Index& of_cluster = number_of_code_[clusters_.of(0, sample.row(i))];
      if (of_cluster == kNone) of_cluster = found++;
      of_row = of_cluster;
    }
    return found;
  }

  const Clusters& clusters_;
  const Index size_;
  Index most_ = 0, length_ = 0;  // clusters in any lane, and those with the room for lags
  std::unique_ptr<Index[]> number_of_code_;
  std::vector<Index> numbers_;  // of each row's cluster, by row and then by lane
  std::vector<V> totals_;       // by score, and then by cluster
};

}  // namespace lw::ols
