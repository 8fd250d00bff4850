// The operations on the factors of a tile of targets: add a row, age, fold two, solve a window.
// A tile is some packs of lanes side by side. Its factors lie in one flat array, its *state*.
// rolling/kernel/ implements them.
#pragma once

#include <cassert>
#include <memory>

#include "base/buffer.hpp"
#include "rolling/factor/rows.hpp"
#include "rolling/model.hpp"

namespace lw {

// The part of a tile to work on. States and rows always start at pack 0.
struct Packs {
  Index first = 0, end = 0;
  // Must be set once a state holds an extreme row. It makes each operation look for underflow.
  bool has_extremes = false;
};

class WindowRows;

// Rows that a window predicts, and where its predictions go, with a tile's width between rows.
struct LaterRows {
  Rows rows{};
  Index count = 0;
  double* resid = nullptr;
  double* fitted = nullptr;  // if those are wanted
  Index window_step = 0;     // in a strip, from the predictions of one window to those of the next

  // In a strip each window predicts at most the next row, and these are the first window's.
  LaterRows of_window(Index i) const {
    if (count == 0) return {};
    return {.rows = rows.from(i), .count = 1, .resid = resid + i * window_step};
  }
};

// What to write for one window of a tile.
struct Report {
  const Outputs* outputs = nullptr;
  Index targets = 0;  // lanes in use
  Rows last{};        // whose `fitted` it gives, and so on for a strip: its last row, but for `gap`
  LaterRows later{};
  Index offset = kNowhere;       // of the tile's first lane in each plane
  Index ahead = 0;               // from here to results that will be written soon
  bool bypasses_cache = false;   // only where every pack is full and aligned; see Lanes::stream
  WindowRows* window = nullptr;  // where the model reads them
  Sizes* y_sizes = nullptr;      // if set, the general kernel's `slide` adds each entering y
};

// The two states whose rows make up a window.
struct Window {
  const Lanes *tail, *head;
  Index most_rows;       // that it may hold
  bool has_tail = true;  // if not, `tail` is empty, and a kernel may skip the merge
};

// How many rows a strip has at most. Low strips let y and the results stream through memory, but
// add each row a third time; so where every lane finds its own rotations, high ones are faster.
inline constexpr Index kLowStrip = 32, kHighStrip = 256;

// Consecutive windows, each with one more row in its head, and no more in its tail.
struct Strip {
  Rows entering;  // the last row of each window
  Index count;
  Index most_rows;    // that any of them may hold
  Index offset_step;  // from the results of one to those of the next
  bool decays;
  // Window i has tail number i, unless there are `places`. The tails are either stored `tail_step`
  // apart, or else found by adding to `tail` the newest `depth` rows of `leaving` for number 0, and
  // one fewer for each later number.
  const Lanes* tail = nullptr;
  const Index* places = nullptr;
  Index tail_step = 0;
  Rows leaving{};  // newest first
  Index depth = 0;
  // Under decay, and with tails: that of each leaving row in its tail, and of each tail in its
  // window.
  const Relevance *leaving_relevance = nullptr, *tail_relevance = nullptr;

  Index place(Index i) const { return places ? places[i] : i; }
  // If not, `tail` is empty.
  bool has_tail() const { return depth > 0 || tail_step != 0; }
};

// A kernel has scratch memory, so each thread needs its own. It keeps nothing from call to call.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual Index state_size(Index packs) const = 0;
  virtual Index strip_rows() const { return kLowStrip; }
  virtual void clear(Packs packs, Lanes* state) const = 0;
  // Adds `count` rows, each to the state that the one before left, and leaves the states `to_step`
  // apart. If the model has `relevance`, each row needs one.
  virtual void add(Packs packs, const Rows& rows, Index count, const Relevance* relevance,
                   const Lanes* from, Lanes* to, Index to_step) = 0;
  // Makes every row older by a `step` of time.
  virtual void age(Packs packs, const Relevance& step, const Lanes* from, Lanes* to) const = 0;
  // Under decay: calls `age` and `add` for each of some later rows. An override gives the same bits
  // in less time.
  virtual void age_and_add(Packs packs, const Rows& rows, Index count, Lanes* state);
  // The factors of the rows of both, which must be of one moment. `to` is neither.
  virtual void fold(Packs packs, const Lanes* one, const Lanes* other, Lanes* to) = 0;
  virtual void solve(Packs packs, const Window& window, const Report& report) = 0;
  // Adds the last row of each window and solves it. An override gives the same bits in less time.
  // `report` is the first window's. Only where the plan goes in strips.
  virtual void slide(Packs packs, const Strip& strip, Lanes* head, const Report& report);

 private:
  Buffer tails_, aged_;
};

}  // namespace lw
