// The operations on the factors of a tile of targets: add a row, age, fold two, solve a window.
// A tile is some packs of lanes side by side. Its factors lie in one flat array, its *state*.
#pragma once

#include <memory>

#include "model/options.hpp"
#include "model/outputs.hpp"

namespace lw {

// Beyond this, unrolling costs more build time than it saves run time.
#ifndef LEASTWISE_MOST_UNROLLED
#define LEASTWISE_MOST_UNROLLED 6
#endif
inline constexpr int kMostFixedRegressors = LEASTWISE_MOST_UNROLLED;

// Rows that are added one by one before a factor folds into a second level. An expanding stream's
// saved state depends on this.
inline constexpr Index kFoldRows = 8192;

// The options, and what else decides the form of a factor.
struct Model : Options {
  Model() = default;
  Model(const Options& options, int regressors, double halflife, Index window, FieldSet fields,
        bool with_weights)
      : Options(options),
        regressors(regressors),
        halflife(halflife),
        window(window),
        with_weights(with_weights),
        with_sse(fields & fields_with(kNeedsSse)),
        with_statistics(has_statistics(fields) || (x_origin != 0 && (fields & only_field(kAlpha)))),
        is_robust(cov != CovarianceKind::kClassical && (fields & fields_with(kByCov))),
        with_skew(fields & only_field(kResidSkew)),
        is_restricted(restrictions && !centres_r2) {
    min_obs = max(min_obs, double(fewest_rows(regressors)));
    for (Index i = 0; window_weights && i < window; ++i) {
      if (window_weights[i] > 0) least_window_weight = min(least_window_weight, window_weights[i]);
    }
  }

  int regressors = 0;
  double halflife = 0;  // in clock ticks; 0 for no decay
  Index window = 0;     // in rows; 0 if it expands or has a duration
  bool with_weights = false, with_sse = false, with_statistics = false;
  bool is_robust = false, with_skew = false, is_restricted = false;
  double least_window_weight = 1;  // of those above 0

  bool decays() const { return halflife > 0; }
  bool has_relevance() const { return decays() || window_weights; }
  // Whether each window takes a pass over its rows.
  bool reads_residuals() const { return is_robust || with_skew; }
  bool reads_windows() const { return reads_residuals() || window_weights; }
  bool is_plain() const {
    return intercept && !(with_weights || has_relevance() || with_statistics || is_restricted);
  }
  // How many windows share one merge; see WindowTree. It must not depend on the data.
  Index batch() const {
    return regressors >= 7 && window > 0 && window <= kFoldRows && !has_relevance() ? 8 : 1;
  }
  // A window whose newest usable row is older than this has too few rows.
  double longest_idle() const { return decays() ? 10 * halflife : kInfinity; }
};

// How much a row counts in a window, and how many ticks old it is there.
struct Relevance {
  Lanes factor, age;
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

// Rows at equal steps.
struct Rows {
  Row first;
  Index y_step = 0, design_step = 0, decay_step = 0;

  Row operator[](Index i) const {
    return {first.y + i * y_step, first.design + i * design_step, first.design_stride,
            first.decay + i * decay_step, first.is_extreme};
  }
  Rows from(Index i) const { return {(*this)[i], y_step, design_step, decay_step}; }
  Rows backwards_from(Index i) const { return {(*this)[i], -y_step, -design_step, -decay_step}; }
};

inline constexpr Index kNowhere = -1;

class WindowRows;

// What to write for one window of a tile, or for the first of several.
struct Report {
  const Outputs* outputs = nullptr;
  Index targets = 0;             // lanes in use
  Row last{};                    // the window's last row
  Rows next{};                   // for resid_oos: the rows of the next time,
  Index next_count = 1;          // whose results lie `targets` apart
  Index offset = kNowhere;       // of the tile's first lane in each plane
  Index next_offset = kNowhere;  // the same for the first of `next`
  Index ahead = 0;               // from here to results that will be written soon
  const Lanes* gaps = nullptr;   // shared design: nonzero in lanes whose y has gaps
  WindowRows* window = nullptr;  // where the model reads them
};

// The factors of one window, or of several whose states, rows and results lie at equal steps.
struct Windows {
  const Lanes *tail, *head;
  Index most_rows;  // that any of them may hold
  Index count = 1;
  Index tail_step = 0, head_step = 0, offset_step = 0;
  const Rows* last_rows = nullptr;
  bool has_tail = true;  // if not, `tail` is empty, and a kernel may skip the merge

  const Lanes* tail_of(Index i) const { return tail + i * tail_step; }
  const Lanes* head_of(Index i) const { return head + i * head_step; }
  [[gnu::noinline]] Report report_of(Index i, Report first) const {
    if (i == 0) return first;
    first.offset += i * offset_step;
    first.last = (*last_rows)[i];
    return first;
  }
};

class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual Index state_size(Index packs) const = 0;
  virtual void clear(Index packs, Lanes* state) const = 0;
  // Adds `count` rows, each to the state that the one before left, and leaves the states `to_step`
  // apart. If the model has `relevance`, each row needs one.
  virtual void add(Index packs, const Rows& rows, Index count, const Relevance* relevance,
                   const Lanes* from, Lanes* to, Index to_step) = 0;
  // Makes every row `ticks` older, which multiplies its weight by `decay`.
  virtual void age(Index packs, LanesRef ticks, LanesRef decay, const Lanes* from,
                   Lanes* to) const = 0;
  // The factors of the rows of both, which must be of one moment. `to` is neither.
  virtual void fold(Index packs, const Lanes* one, const Lanes* other, Lanes* to) = 0;
  virtual void solve(Index packs, const Windows& windows, const Report& report) = 0;

  // Must be set once a state holds an extreme row. It makes each operation look for underflow.
  bool has_extremes = false;
};

// Every lane has its own design and its own gaps.
std::unique_ptr<Kernel> make_general_kernel(const Model& model);

// All lanes share one design, whose rotations are found once. A window with a gap in y comes out
// as kTooFew; every other window has the same bits as from the general kernel.
std::unique_ptr<Kernel> make_shared_kernel(const Model& model);

}  // namespace lw
