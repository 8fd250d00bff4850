// The operations on the factors of a tile of targets: add a row, age, fold two, solve a window.
// A tile is some packs of lanes side by side. Its factors lie in one flat array, its *state*.
#pragma once

#include <memory>

#include "model/options.hpp"
#include "model/outputs.hpp"

namespace lw {

// The options, and what else decides the form of a factor.
struct Model : Options {
  int regressors = 0;
  double halflife = 0;  // in clock ticks; 0 for no decay
  bool with_sse = false;
  bool with_statistics = false;

  bool decays() const { return halflife > 0; }
  // A window whose newest usable row is older than this has too few rows.
  double longest_idle() const { return 10 * halflife; }
};

// One row of a tile. An unusable design has weight 0. A missing y is NaN. An out-of-range row has
// an infinite y, which spoils the fits that hold it and no others.
struct Row {
  const Lanes* y = nullptr;       // one a pack
  const Lanes* design = nullptr;  // the weight, then the regressors
  Index design_stride = 0;        // from pack to pack; 0 where they share one
  const Lanes* decay = nullptr;   // the ticks since the row before, then the decay over them
  bool is_extreme = false;  // whether it may hold a value so far from 1 that a weight can underflow
};

inline constexpr Index kNowhere = -1;

// What to write for one window of a tile.
struct Report {
  const Outputs* outputs = nullptr;
  Index targets = 0;             // lanes in use
  Row last, next;                // the window's last row, and the one after for resid_oos
  Index offset = kNowhere;       // of the tile's first lane in each plane
  Index next_offset = kNowhere;  // the same for the resid_oos of `next`
  Index ahead = 0;               // from here to results that will be written soon
  const Lanes* gaps = nullptr;   // shared design: nonzero in lanes whose y has gaps
};

class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual Index state_size(Index packs) const = 0;
  virtual void clear(Index packs, Lanes* state) const = 0;
  // Adds a row that is `age` ticks old and has decayed to `relevance`.
  virtual void add(Index packs, const Row& row, LanesRef relevance, LanesRef age, const Lanes* from,
                   Lanes* to) = 0;
  // Makes every row `ticks` older, which multiplies its weight by `decay`.
  virtual void age(Index packs, LanesRef ticks, LanesRef decay, const Lanes* from,
                   Lanes* to) const = 0;
  // The factors of the rows of both, which must be of one moment. `to` is neither.
  virtual void fold(Index packs, const Lanes* one, const Lanes* other, Lanes* to) = 0;
  virtual void solve(Index packs, const Lanes* tail, const Lanes* head, const Report& report) = 0;

  // Must be set once a state holds an extreme row. It makes each operation look for underflow.
  bool has_extremes = false;
};

// Every lane has its own design and its own gaps.
std::unique_ptr<Kernel> make_general_kernel(const Model& model);

// All lanes share one design, whose rotations are found once. A window with a gap in y comes out
// as kTooFew; every other window has the same bits as from the general kernel.
std::unique_ptr<Kernel> make_shared_kernel(const Model& model);

}  // namespace lw
