// The factors of a live window, kept from one call to the next. The rows stay with the caller.
#pragma once

#include <map>
#include <string>

#include "rolling/job.hpp"
#include "rolling/plan.hpp"
#include "rolling/sweep/spike_screen.hpp"
#include "rolling/window/queue.hpp"

namespace lw {

inline constexpr Index kUntimed = std::numeric_limits<Index>::min();  // the time of a row without

class Stream {
 public:
  // `panel` gives the numbers of targets and regressors, and `timeline` the lengths of the window
  // and the half-life. Neither gives anything else.
  Stream(const Panel& panel, const Timeline& timeline, const Options& options, FieldSet fields);
  Stream(const Stream&) = delete;
  ~Stream();

  const Model& model() const { return model_; }
  Index targets() const { return targets_; }
  // Rough cost of so many rows, for choosing threads.
  double nanoseconds_to_take(Index rows) const;

  // The rows that the caller keeps. They include the window of the last row that was taken, and if
  // windows count rows, they start on a block's edge.
  struct History {
    Panel panel;
    const Index *clock, *decay_clock;  // as in Timeline
    const Index* times;                // absent without resid_oos
  };

  // Whether the last row, which is the only new one, is quick enough to keep the GIL for, and its
  // results need no more work: after a halt, resid_oos does.
  bool suits_quick_update(const History& history);

  // Takes the rows from `first` on, and writes their results from slot 0. After an exception the
  // stream must be discarded.
  void advance(const History& history, Index first, const Outputs& outputs, Threads threads);
  // Rebuilds the factors, reporting nothing. Those that `load` gave hold the rows before `first`.
  void replay(const History& history, Index first, Threads threads);

  // An expanding window is its head. docs/architecture.md says what each name holds. A model that
  // seeks_constant() has two sets of factors, and starts the second anew if it was not saved.
  using Saved = std::map<std::string, std::vector<double>>;
  std::vector<Saved> save();
  void load(const std::vector<Saved>& sets);

 private:
  struct Tile {
    Index target, targets;
    WindowQueue queue;
    SpikeScreen screen;
  };
  struct Sweeper;

  void use(const History& history);
  void move_tile(Sweeper& sweeper, Tile& tile, Segment segment, Index first);
  void move(Index first, Threads threads);
  Index header() const { return model_.decays() ? TileFactors::kDecayHeader : 0; }
  template <class Visit>
  void for_each_quantity(int set, Visit visit);

  RollingJob job_;
  const Model& model_ = job_.model;
  Plan plan_;  // of the latest call
  std::array<Index, 2> edges_{};
  Index targets_;
  Index head_rows_ = 0;  // of a window's latest block
  bool started_ = false;
  std::vector<Tile> tiles_;
  std::vector<Peak<Lanes>> peaks_;  // of an expanding window; see follow_spikes
  // For calls on one thread: making one costs as much as an update.
  std::unique_ptr<Sweeper> sweeper_;
};

}  // namespace lw
