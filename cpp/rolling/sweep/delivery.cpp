#include "rolling/sweep/delivery.hpp"

#include <cassert>

#include "groups/passes.hpp"

namespace lw {
namespace {

// The places of so many slots stay in the nearest cache while one plane after another is read.
constexpr Index kSlotsGathered = 2048;

// Slot i of `to` gets slot places[i] of `from`.
template <class Value>
void gather_plane(const Value* from, const Index* places, Index count, Index targets, Value* to) {
  if (targets > 1) {
    for (Index i = 0; i < count; ++i)
      std::copy_n(from + places[i] * targets, targets, to + i * targets);
    return;
  }
  for (Index i = 0; i < std::min(count, kPlacesAhead); ++i) __builtin_prefetch(from + places[i]);
  Index i = 0;
  for (; i + kPlacesAhead < count; ++i) {
    __builtin_prefetch(from + places[i + kPlacesAhead]);
    to[i] = from[places[i]];
  }
  for (; i < count; ++i) to[i] = from[places[i]];
}

}  // namespace

void Delivery::gather(const Outputs& found, const Index* positions, const Index* places) const {
  assert(positions || places);
  const Index step = std::clamp<Index>(kRowsPerTask / targets_, 1, kSlotsGathered);
  const Threads threads = threads_.for_work(nanoseconds_to_pass(slots_ * targets_));
  parallel_for((slots_ + step - 1) / step, threads, [&] {
    return [&](Index task) {
      const Index first = task * step, count = std::min(step, slots_ - first);
      if (!places) return copy_slots(found, positions + first, first, count);
      // A slot without a fit first gets any other's results, which keeps branches out of the loops.
      Index chosen[kSlotsGathered] = {}, blanks[kSlotsGathered], blank_count = 0;
      for (Index slot = first; slot < first + count; ++slot) {
        const Index place = places[positions ? positions[slot] : slot];
        if (place == kNowhere) {
          blanks[blank_count++] = slot;
        } else {
          chosen[slot - first] = place;
        }
      }
      copy_slots(found, chosen, first, count);
      for (Index i = 0; i < blank_count; ++i)
        clear_results(model_, results_, blanks[i] * targets_, targets_);
    };
  });
}

void Delivery::copy_slots(const Outputs& found, const Index* places, Index first,
                          Index count) const {
  const Index offset = first * targets_;
  for_each_field(found.fields, [&](Field field) {
    const Index planes = plane_count(field, model_.regressors, model_.intercept);
    for (Index plane = 0; plane < planes; ++plane)
      gather_plane(found.plane(field, plane), places, count, targets_,
                   results_.plane(field, plane) + offset);
  });
  if (found.status) gather_plane(found.status, places, count, targets_, results_.status + offset);
}

void Delivery::clear_first_rows(const Grouping& grouping, Index count) const {
  for_each_group(grouping, threads_, [&](Index begin, Index end) {
    clear_results(model_, results_, begin * targets_, std::min(count, end - begin) * targets_);
  });
}

void clear_results(const Model& model, const Outputs& results, Index offset, Index count) {
  std::fill_n(results.status + offset, count, kTooFew);
  for_each_field(results.fields, [&](Field field) {
    const double blank = kFields[field].traits & kCount ? 0 : kNaN;  // 0.0 has the bits of 0
    const Index planes = plane_count(field, model.regressors, model.intercept);
    for (Index plane = 0; plane < planes; ++plane)
      std::fill_n(results.plane(field, plane) + offset, count, blank);
  });
}

}  // namespace lw
