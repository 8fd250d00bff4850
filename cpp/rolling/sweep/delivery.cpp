#include "rolling/sweep/delivery.hpp"

#include "groups/passes.hpp"

namespace lw {
namespace {

// The places of so many slots stay in the nearest cache while one plane after another is read.
constexpr Index kSlotsGathered = 1024;

// Slot i of `to` gets slot places[i] of `from`, unless that is kNowhere.
template <class Value>
void gather_plane(const Value* from, std::span<const Index> places, Index targets, Value* to) {
  const Index count = std::ssize(places);
  for (Index i = 0; i < count; ++i) {
    if (places[i] == kNowhere) continue;
    if (targets > 1) {
      std::copy_n(from + places[i] * targets, targets, to + i * targets);
      continue;
    }
    __builtin_prefetch(from + places[std::min(i + kPlacesAhead, count - 1)]);
    to[i] = from[places[i]];
  }
}

}  // namespace

void Delivery::gather(const Outputs& found, const Index* positions, const Index* places) const {
  const Index step = std::clamp<Index>(kRowsPerTask / targets_, 1, kSlotsGathered);
  const Threads threads = threads_.for_work(nanoseconds_to_pass(slots_ * targets_));
  parallel_for((slots_ + step - 1) / step, threads, [&] {
    return [&](Index task) {
      const Index first = task * step, offset = first * targets_;
      Index memory[kSlotsGathered];
      const std::span chosen(memory, std::min(step, slots_ - first));
      for (Index i = 0; i < std::ssize(chosen); ++i) {
        const Index position = positions ? positions[first + i] : first + i;
        chosen[i] = places ? places[position] : position;
        if (chosen[i] == kNowhere) clear(first + i, 1);
      }
      for_each_field(found.fields, [&](Field field) {
        const Index planes = plane_count(field, model_.regressors, model_.intercept);
        for (Index plane = 0; plane < planes; ++plane)
          gather_plane(found.plane(field, plane), chosen, targets_,
                       results_.plane(field, plane) + offset);
      });
      if (found.status) gather_plane(found.status, chosen, targets_, results_.status + offset);
    };
  });
}

void Delivery::clear_first_rows(const Grouping& grouping, Index count) const {
  for_each_group(grouping, threads_,
                 [&](Index begin, Index end) { clear(begin, std::min(count, end - begin)); });
}

void Delivery::clear(Index slot, Index count) const {
  const Index offset = slot * targets_, size = count * targets_;
  std::fill_n(results_.status + offset, size, kTooFew);
  for_each_field(results_.fields, [&](Field field) {
    const double blank = kFields[field].traits & kCount ? 0 : kNaN;  // 0.0 has the bits of 0
    const Index planes = plane_count(field, model_.regressors, model_.intercept);
    for (Index plane = 0; plane < planes; ++plane)
      std::fill_n(results_.plane(field, plane) + offset, size, blank);
  });
}

}  // namespace lw
