// A tile's window as a queue made of two stacks: a Head, which takes each new row, and the Tails of
// the block before (timeline.hpp explains blocks). A window's factor is the merge of the head and
// one tail.
#pragma once

#include "rolling/plan.hpp"
#include "rolling/window/head.hpp"
#include "rolling/window/tails.hpp"
#include "rolling/window/window_rows.hpp"
#include "rolling/window/window_tree.hpp"

namespace lw {

// The factor of the stretches before one of an expanding window.
struct Prefix {
  const Lanes* state;
  Index most_rows;  // that it may hold
  bool has_extremes;
};

// The depths of the tails of consecutive windows.
struct DepthsOfWindows {
  // Where windows count rows, each has one fewer than the last, in every lane.
  Index first = 0;
  // Otherwise there is an entry for each.
  const Depths* listed = nullptr;
  bool differ_by_lane = false;

  Index in_first_lane(Index i) const {
    return listed ? listed[i][0] : std::max<Index>(0, first - i);
  }
  Depths operator[](Index i) const { return listed ? listed[i] : same_depth(in_first_lane(i)); }
};

// Each block starts with `begin`. The model, the kernel and the source must outlast their use.
class WindowQueue {
 public:
  WindowQueue(const Model& model, WindowRoute route) : model_(&model), route_(route) {}

  // No window of the block will have a tail deeper than `deepest`.
  void begin(Kernel& kernel, Index packs, Index deepest, Keeping keeping, RowSource& source);
  // After that, for one stretch of an expanding window.
  void go_on_from(const Prefix& prefix);
  // For a stream, which goes on in any thread.
  void use(Kernel& kernel) { factors_.kernel = &kernel; }

  // As Head::expect.
  void expect(Index count) { head_.expect(count); }
  void push(const Rows& rows, Index count);
  // The window of the last row that was pushed. See Tails::find for `depths`.
  void solve(const Depths& depths, RowSource& source, const Report& report);
  // Pushes and solves up to `count` rows, and returns how many. `report` is the first window's.
  // Only where the plan goes in strips.
  Index slide(const Rows& rows, Index count, const DepthsOfWindows& depths, RowSource& source,
              const Report& report, Index offset_step);

  // For a saved stream, whose factors are written to the head after `resume`.
  const Head& head() const { return head_; }
  void resume(Index head_rows, bool has_extremes);
  void fold_head() { head_.fold(factors_); }

 private:
  void catch_up(Index rows, RowSource& source);
  const Lanes* whole_tail(const Depths& depths, RowSource& source);
  Index strip_length(const DepthsOfWindows& depths, Index count) const;
  void place_tails(const DepthsOfWindows& depths, RowSource& source, Strip& strip);
  void gather_tails(const DepthsOfWindows& depths, RowSource& source, Strip& strip);
  void note_decay(Strip& strip);
  Index most_rows() const { return deepest_ + prefix_rows_ + head_rows_; }

  const Model* model_;
  WindowRoute route_;
  bool keeps_checkpoints_ = false;
  Index deepest_ = 0, prefix_rows_ = 0, head_rows_ = 0;
  TileFactors factors_;
  Head head_;
  Tails tails_;
  WindowTree tree_;
  WindowRows window_;
  Buffer aged_, later_, whole_tail_;
  // What the latest strip points to.
  Buffer gathered_;
  std::vector<Index> places_;
  std::vector<Relevance> leaving_relevance_, tail_relevance_;
};

}  // namespace lw
