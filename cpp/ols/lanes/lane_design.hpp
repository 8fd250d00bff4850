// What LaneFitter needs of the fits in its lanes, before it solves them. V is Lanes, or a double
// for one fit alone. A class that provides it, such as OwnDesigns, has
//
//     bool load(std::span<const Seat> seats);  // false if all of those must go to Fitter
//     const LaneRows<V, D>& rows() const;
//     const LaneFactorisation<V>& qr() const;
//     const D* leverage();                     // by place
#pragma once

#include "ols/factor/inverse.hpp"
#include "ols/rows/passes.hpp"

namespace lw::ols {

// The fit in one lane.
struct Seat {
  Sample sample;
  Index target = 0;
};

// Lanes beyond the seats repeat the last one. A *place* counts the rows of `whole`, among which is
// padding of weight 0. See Block for D.
template <class V, class D>
struct LaneRows {
  Block<V, D> whole;
  std::vector<Index> strand_edges;  // the first place of each strand, and then the end
  std::vector<Index> places;        // of each row of the sample. Empty if those are the same
  const V* given_y = nullptr;       // by row of the sample, and as it was given

  V nobs, heaviest, lightest;  // the last two are weights
  std::vector<V> origin;       // by column: the heaviest row, or zeros without an intercept
  V heaviest_place, heaviest_root, y_origin;

  Index place_of(Index row) const { return places.empty() ? row : places[row]; }

  // The entry of each lane's heaviest row.
  V at_heaviest(const V* column) const {
    V entries;
    for (int lane = 0; lane < kLanesOf<V>; ++lane)
      lane_of(entries, lane) = lane_of(column[Index(lane_of(heaviest_place, lane))], lane);
    return entries;
  }

  // One pass: add(sums, block) for each block. clear(sums) empties some, and `spare` is room for
  // those of one strand.
  template <class Sums>
  void sum_strands(auto clear, auto add, Sums& spare, Sums& total) const {
    clear(total);
    for (std::size_t strand = 0; strand + 1 < strand_edges.size(); ++strand) {
      Sums& sums = strand == 0 ? total : spare;
      if (strand > 0) clear(spare);
      const Index first = strand_edges[strand], count = strand_edges[strand + 1] - first;
      whole.part(first, count).for_each_part([&](const Block<V, D>& block) { add(sums, block); });
      if (strand > 0) total.merge(spare, kEveryLane);
    }
  }
};

template <class V>
struct LaneFactorisation {
  std::vector<int> kept;
  Inverse<V> inverse;
  V condition_bound, condition_number;
  MaskOf<V> spans_constant;
  std::vector<V> constant;  // as Constant::slopes, but from the first regressor's
  MaskOf<V> has_enough_rows;
  MaskOf<V> is_clear;  // whether the rank is full, and nothing needs scaling
};

// Room for so many V.
template <class V>
V* reserve_for(Buffer& buffer, Index count) {
  return reinterpret_cast<V*>(buffer.reserve(packs_for(count * kLanesOf<V>)));
}

// Copies `rows` entries of each seat's column of `from`, and pads shorter samples with NaN.
template <class V>
void copy_to_lanes(std::span<const Seat> seats, const Strided& from, Index rows, V* to) {
  if constexpr (kLanesOf<V> > 1) {
    const Sample& sample = seats[0].sample;
    const auto is_of_sample = [&](const Seat& seat) { return seat.sample.group == sample.group; };
    const bool is_one_sample = sample.count == rows && std::ranges::all_of(seats, is_of_sample);
    if (is_one_sample && from.stride[1] == 0) {
      for (Index i = 0; i < rows; ++i) to[i] = from(sample.row(i));
      return;
    }
    const Index first = seats[0].target;
    const bool are_neighbours =
        std::ssize(seats) == kLanes && seats.back().target == first + kLanes - 1;
    if (is_one_sample && are_neighbours && from.stride[1] == sizeof(double) && !from.single) {
      for (Index i = 0; i < rows; ++i) {
        const char* const entries = from.address(sample.row(i), first);
        __builtin_prefetch(entries + 2 * sizeof(Lanes), 0, 2);  // of later targets
        to[i] = Lanes::load(entries);
      }
      return;
    }
  }
  constexpr Index kStep = kLanesOf<V>;
  for (int lane = 0; lane < kLanesOf<V>; ++lane) {
    const auto& [sample, target] = seats[std::min<std::size_t>(lane, seats.size() - 1)];
    double* const entries = &lane_of(to[0], lane);
    const Index begin = sample.begin;
    if (const Index* const order = sample.grouping.order) {
      from.copy_column([=](Index i) { return order[begin + i]; }, sample.count, target, 0, entries,
                       kStep);
    } else {
      from.copy_column([=](Index i) { return begin + i; }, sample.count, target, 0, entries, kStep);
    }
    for (Index i = sample.count; i < rows; ++i) entries[i * kStep] = kNaN;
  }
}

}  // namespace lw::ols
