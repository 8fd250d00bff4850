// Results that were found in one order of slots, and are reported in another.
#pragma once

#include "base/parallel.hpp"
#include "model/grouping.hpp"
#include "rolling/model.hpp"

namespace lw {

// So many fits from `offset` on, in each plane, have too few rows.
void clear_results(const Model& model, const Outputs& results, Index offset, Index count);

// Writes a call's results, which have `slots` rows.
class Delivery {
 public:
  Delivery(const Model& model, const Outputs& results, Index slots, Index targets, Threads threads)
      : model_(model), results_(results), slots_(slots), targets_(targets), threads_(threads) {}

  // Each slot gets what `found` has at places[positions[slot]]. An array that is absent changes no
  // index. A slot whose place is kNowhere has no fit, in any field of the results. `found` has at
  // least one slot.
  void gather(const Outputs& found, const Index* positions, const Index* places) const;

  // The first `count` rows of each group have no fit. The slots are positions.
  void clear_first_rows(const Grouping& grouping, Index count) const;

 private:
  void copy_slots(const Outputs& found, const Index* places, Index first, Index count) const;

  const Model& model_;
  const Outputs& results_;
  Index slots_, targets_;
  Threads threads_;
};

}  // namespace lw
