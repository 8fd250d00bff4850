// A quick test, as rows are loaded, of whether a regressor may have a spike (model/peak.hpp) in any
// window of them. It passes almost all data, and mend_spikes settles the rest.
#pragma once

#include <cassert>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "model/peak.hpp"
#include "rolling/factor/rows.hpp"

namespace lw {

// It compares the largest value with the least *pair* of neighbouring rows, whose size is that of
// the larger. Single values are tiny by chance far too often.
class SpikeScreen {
 public:
  // For `designs` packs, each with its own regressors. `clear` or `note` must follow.
  void resize(Index designs, int regressors) {
    designs_ = designs;
    regressors_ = regressors;
    const Index count = designs * regressors;
    Lanes* const memory = memory_.reserve(count * Index(sizeof(Range) / sizeof(Lanes)));
    ranges_ = std::span(reinterpret_cast<Range*>(memory), count);
  }
  void clear() { std::ranges::fill(ranges_, Range{}); }

  Index designs() const { return designs_; }
  // For a stream whose targets shared their regressors until now.
  void widen(Index designs) {
    if (designs <= designs_) return;
    assert(designs_ == 1);
    const std::vector<Range> shared(ranges_.begin(), ranges_.end());
    resize(designs, regressors_);
    for (Index design = 0; design < designs; ++design)
      std::ranges::copy(shared, ranges_.begin() + design * regressors_);
  }

  // The sizes of regressor k's single values, over all packs. `measure` must follow.
  void note(int k, const Sizes& sizes) {
    ranges_[k] = {sizes.most_of_lanes(), min(sizes.least_of_lanes(), Lanes(kSizeOfZero))};
  }
  // The `count` rows that were noted, once those that are unusable have been marked.
  void measure(const Rows& rows, Index count) {
    is_one_row_ = count == 1;
    for (int k = 0; k < regressors_; ++k) {
      // Most often even the single values lie so close together that they can stand for the pairs.
      const Range singles = ranges_[k];
      const bool is_narrow = count > 2 && !any(singles.most > kNarrow * singles.least);
      for (Index design = 0; design < designs_; ++design) {
        ranges_[design * regressors_ + k] =
            is_narrow ? singles : of_pairs(rows, count, design, 1 + k);
      }
    }
  }

  // Takes in a screen that has measured more rows, from its pack `first_design` on.
  void merge(const SpikeScreen& other, Index first_design) {
    assert(first_design + designs_ <= other.designs_ && regressors_ == other.regressors_);
    const Range* from = other.ranges_.data() + first_design * regressors_;
    for (Range& range : ranges_) {
      range.most = max(from->most, range.most);
      // A stream's rows come one at a time, so each pairs with the last that came so.
      const Lanes least = other.is_one_row_ ? max(range.last_single, from->least) : from->least;
      range.least = min(least, range.least);
      if (other.is_one_row_) range.last_single = from->most;
      ++from;
    }
  }

  // Gives all lanes of one pack the rows of one lane of another.
  void merge_lane(const SpikeScreen& other, int lane) {
    assert(designs_ == 1 && other.designs_ == 1 && regressors_ == other.regressors_);
    for (int k = 0; k < regressors_; ++k) {
      ranges_[k].most = max(other.ranges_[k].most[lane], ranges_[k].most);
      ranges_[k].least = min(other.ranges_[k].least[lane], ranges_[k].least);
    }
  }

  // The lanes of one pack that may have a spike.
  Mask suspects(Index design) const {
    Mask found{};
    for (int k = 0; k < regressors_; ++k) {
      const Range& range = ranges_[design * regressors_ + k];
      found = found || range.most > kSpikeRatio * range.least;
    }
    return found;
  }

 private:
  struct Range {
    Lanes most = 0.0, least = kInfinity, last_single = 0.0;

    // Each design starts with its weight, which is 0 for a row that is unusable or absent.
    void add_pair(const Lanes* one, const Lanes* other, Index column) {
      const Mask has_one = one[0] > 0.0, has_other = other[0] > 0.0;
      const Lanes size = max(only(has_one, abs(one[column])), only(has_other, abs(other[column])));
      most = max(size, most);
      const Lanes counted = select(size == 0.0, Lanes(kSizeOfZero), size);
      least = select(has_one || has_other, min(counted, least), least);
    }
  };

  // A tenth of a spike's, so that two narrow loads seldom look like a spike together.
  static constexpr double kNarrow = kSpikeRatio / 10;

  static Range of_pairs(const Rows& rows, Index count, Index design, Index column) {
    const auto row = [&](Index i) { return rows[i].design_of(design); };
    Range range;
    if (count <= 2) {  // too few to be sure of a pair without the spike
      for (Index i = 0; i < count; ++i) range.add_pair(row(i), row(i), column);
      return range;
    }
    for (Index i = 0; i + 1 < count; i += 2) range.add_pair(row(i), row(i + 1), column);
    range.add_pair(row(count - 2), row(count - 1), column);
    return range;
  }

  Index designs_ = 0;
  int regressors_ = 0;
  bool is_one_row_ = false;
  Buffer memory_;
  std::span<Range> ranges_;  // by pack, then by regressor
};

}  // namespace lw
