// The factors of a live window, kept from one call to the next. The rows stay with the caller.
#pragma once

#include <map>
#include <string>

#include "model/panel.hpp"
#include "rolling/queue.hpp"
#include "support/parallel.hpp"

namespace lw {

class Stream {
 public:
  Stream(const Model& model, Index targets);

  // Takes the rows of `history` from `first` on, and writes their results from slot 0.
  // With a window, `history` starts on a block's edge, and holds the block before that of row
  // `first - 1` unless there is none. After an exception the stream must be discarded.
  void advance(const Panel& history, Index first, const Outputs& outputs, Threads threads);
  // Rebuilds the factors from such a history, or from the rows since `load`, reporting nothing.
  void replay(const Panel& history, Threads threads);

  // An expanding window is its head. docs/architecture.md says what each name holds.
  using Saved = std::map<std::string, std::vector<double>>;
  Saved save();
  void load(const Saved& saved);

 private:
  struct Tile {
    Index target, targets;
    WindowQueue queue;
  };
  class Mover;

  void move(const Panel& history, Index first, const Outputs* outputs, Threads threads);
  template <class Visit>
  void for_each_quantity(Visit visit);

  Model model_;
  Index targets_;
  bool started_ = false;
  std::vector<Tile> tiles_;
};

}  // namespace lw
