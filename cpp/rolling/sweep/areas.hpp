// The two ways to lay a panel's rows into lanes, and how each reads them.
#pragma once

#include <array>
#include <optional>

#include "base/strided.hpp"
#include "model/timeline.hpp"
#include "rolling/factor/rows.hpp"
#include "rolling/sweep/decay_steps.hpp"

namespace lw {

// Where one area lies within another.
struct Place {
  Index row = 0, pack = 0;
};

// Neighbouring targets at the same positions.
struct Rectangle {
  Index begin = 0, rows = 0;
  Index target = 0, targets = 0;

  std::optional<Place> find(const Rectangle& part) const {
    if (part.begin < begin || part.begin + part.rows > begin + rows || part.target < target ||
        part.target + part.targets > target + targets) {
      return std::nullopt;
    }
    return Place{part.begin - begin, (part.target - target) / kLanes};
  }

  class Reader;
};

class Rectangle::Reader {
 public:
  static constexpr bool kMayShareDesign = true;

  Reader(const Rectangle& area, const Grouping& grouping, std::vector<Index>&)
      : area_(area), grouping_(grouping) {}

  Index packs() const { return packs_for(area_.targets); }
  bool has_row(Index) const { return true; }

  // Of each row, from the one before.
  void read_decay(Ticks clock, DecaySteps& steps, Relevance* to) const {
    steps.for_each(clock, area_.begin, area_.begin + area_.rows,
                   [&](Index position, const auto& step) {
                     to[position - area_.begin] = {.factor = step.factor, .age = step.age};
                   });
  }

  // Calls put(row, pack, values) for the first `packs` packs, in an order that suits the layout.
  template <class Put>
  void read_column(const Strided& from, Index k, Index packs, Put&& put) const {
    constexpr Index kRowsAhead = 3;
    const Grouping grouping = grouping_;
    const Index begin = area_.begin, rows = area_.rows, targets = area_.targets;
    const Index row_stride = from.stride[0], stride = from.stride[1];
    const char* const corner = from.address(0, area_.target, k);
    const auto row_at = [&](Index i) { return corner + grouping.row(begin + i) * row_stride; };

    from.with_type([&]<class Stored>(Stored) {
      constexpr Index kSize = sizeof(Stored);
      const Index adjacent = stride == kSize ? targets / kLanes : 0;
      for (Index i = 0; adjacent > 0 && i < rows; ++i) {
        const char* const row = row_at(i);
        const char* const ahead = row_at(std::min(i + kRowsAhead, rows - 1));
        for (Index pack = 0; pack < adjacent; ++pack) {
          const Index offset = pack * kLanes * kSize;
          __builtin_prefetch(ahead + offset);
          put(i, pack,
              Lanes::build([&](int lane) { return read<Stored>(row + offset + lane * kSize); }));
        }
      }
      for (Index pack = adjacent; pack < packs; ++pack) {
        Index offsets[2 * kLanes];  // this pack's and the next's; the last target fills spare lanes
        for (int lane = 0; lane < 2 * kLanes; ++lane) {
          offsets[lane] = std::min(pack * kLanes + lane, targets - 1) * stride;
        }
        for (Index i = 0; i < rows; ++i) {
          const char* const row = row_at(i);
          __builtin_prefetch(row + offsets[kLanes + i % kLanes]);
          put(i, pack, Lanes::build([&](int lane) { return read<Stored>(row + offsets[lane]); }));
        }
      }
    });
  }

 private:
  Rectangle area_;
  Grouping grouping_;
};

// One lane's target and positions. Those outside [first, end) are loaded as missing.
struct Strand {
  Index target = 0;
  Index begin = 0;
  Index first = 0, end = 0;
};

// Unrelated rows in each lane of one pack.
struct Strands {
  std::array<Strand, kLanes> lanes{};
  int used = 0;
  Index rows = 0;

  std::optional<Place> find(const Strands& part) const {
    const Index skipped = part.lanes[0].begin - lanes[0].begin;
    if (part.used > used || skipped < 0 || skipped + part.rows > rows) return std::nullopt;
    for (int lane = 0; lane < part.used; ++lane) {
      const Strand &loaded = lanes[lane], &other = part.lanes[lane];
      const auto within = [&](Index at) {
        return std::clamp(at, other.begin, other.begin + part.rows);
      };
      if (loaded.target != other.target || loaded.begin + skipped != other.begin ||
          within(loaded.first) != within(other.first) || within(loaded.end) != within(other.end)) {
        return std::nullopt;
      }
    }
    return Place{skipped, 0};
  }

  class Reader;
};

// A lane reads other rows of the panel where it has none, and gives them no weight.
class Strands::Reader {
 public:
  static constexpr bool kMayShareDesign = false;

  Reader(const Strands& area, const Grouping& grouping, std::vector<Index>& scratch)
      : area_(area), direct_rows_(grouping.order ? 0 : area.rows) {
    const Index positions = grouping.edges.back();
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto [target, begin, first, end] = area.lanes[lane];
      first_[lane] = double(first - begin);
      end_[lane] = double(end - begin);
      begins_[lane] = std::max(first, begin) < std::min(end, begin + area.rows) ? begin : 0;
      direct_rows_ = begins_[lane] < 0 ? 0 : std::min(direct_rows_, positions - begins_[lane]);
    }
    scratch.resize((area.rows - direct_rows_) * kLanes);
    for (int lane = 0; lane < kLanes; ++lane) {
      for (Index i = direct_rows_; i < area.rows; ++i) {
        scratch[(i - direct_rows_) * kLanes + lane] =
            grouping.row(std::clamp<Index>(begins_[lane] + i, 0, positions - 1));
      }
    }
    later_rows_ = scratch.data();
  }

  Index packs() const { return 1; }
  Mask has_row(Index row) const {
    const Lanes place = double(row);
    return !(first_ > place) && end_ > place;
  }

  void read_decay(Ticks clock, DecaySteps& steps, Relevance* to) const {
    std::fill_n(to, area_.rows, Relevance::of_newest_row());
    for (int lane = 0; lane < area_.used; ++lane) {
      const auto [target, begin, first, end] = area_.lanes[lane];
      steps.for_each(clock, std::max(first, begin), std::min(end, begin + area_.rows),
                     [to, lane, start = begin](Index position, const auto& step) {
                       to[position - start].factor[lane] = step.factor;
                       to[position - start].age[lane] = step.age;
                     });
    }
  }

  template <class Put>
  void read_column(const Strided& from, Index k, Index, Put&& put) const {
    const Index stride = from.stride[0], rows = area_.rows, direct = direct_rows_;
    const char *columns[kLanes], *starts[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      columns[lane] = from.address(0, area_.lanes[lane].target, k);
      starts[lane] = columns[lane] + begins_[lane] * stride;
    }
    from.with_type([&]<class Stored>(Stored) {
      for (Index i = 0; i < direct; ++i) {
        // A lane most often goes on where it ends now. Such runs are too short for the hardware.
        __builtin_prefetch(starts[i & (kLanes - 1)] + (i + rows) * stride, 0, 2);
        put(i, 0, Lanes::build([&](int lane) { return read<Stored>(starts[lane] + i * stride); }));
      }
      const Index* row = later_rows_;
      for (Index i = direct; i < rows; ++i, row += kLanes) {
        put(i, 0, Lanes::build([&](int lane) {
              return read<Stored>(columns[lane] + row[lane] * stride);
            }));
      }
    });
  }

 private:
  const Strands& area_;
  Index begins_[kLanes];
  Lanes first_, end_;
  Index direct_rows_;        // so many follow on in the panel in every lane,
  const Index* later_rows_;  // and these are the others
};

}  // namespace lw
