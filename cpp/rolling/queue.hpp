// A tile's window as a queue made of two stacks. The head is one factor, which takes each new row.
// The tail is the factor of every suffix of the block before, found by sweeping it backwards.
//
// Rounding grows with the number of rows that are added one by one. So at fixed counts from the
// edge, either side folds its factor into a second level and starts an empty one.
#pragma once

#include "rolling/window_rows.hpp"
#include "rolling/window_tree.hpp"

namespace lw {

// Where the results of one row's window go; see Report.
struct Stop {
  Index offset = kNowhere, next_offset = kNowhere;
};

class WindowQueue {
 public:
  // A tail up to the first size is kept whole. A larger one is recomputed in chunks of the second,
  // or of the square root of its rows if that is more.
  explicit WindowQueue(Index whole_tail_bytes = 3 << 20, Index chunk_bytes = 1 << 17)
      : whole_tail_bytes_(whole_tail_bytes), chunk_bytes_(chunk_bytes) {}

  // Starts a block with an empty head. No window will be deeper than `deepest`.
  void begin(Kernel& kernel, const Model& model, Index packs, Index deepest, RowSource& source);

  // Pushes each row, and solves its window if stop_at(row) has a place for it. depths_at(row) must
  // not grow within a block, and differs between lanes only in a tile of one pack.
  //
  // If windows count rows and all are reported, at equal steps, `offset_step` may say so.
  // If not, pushed(row) follows each row.
  template <class StopAt, class DepthsAt, class Pushed>
  void sweep(const Rows& rows, Index count, RowSource& source, Report report, Index offset_step,
             StopAt stop_at, DepthsAt depths_at, Pushed pushed) {
    for (Index i = 0; i < count;) {
      const Stop stop = stop_at(i);
      report.offset = stop.offset, report.next_offset = stop.next_offset;
      report.last = rows[i];
      if (stop.next_offset != kNowhere) report.next.first = rows[i + 1];
      const Index run =
          offset_step ? slide(rows.from(i), count - i, depths_at(i)[0], report, offset_step) : 0;
      if (run == 0) {
        pass(rows.from(i), 1);
        if (stop.offset != kNowhere || stop.next_offset != kNowhere)
          solve(depths_at(i), source, report);
        pushed(i);
      }
      i += std::max<Index>(1, run);
    }
  }
  // Rows whose windows are not wanted.
  void pass(const Rows& rows, Index count);
  // The window of the last row that was pushed.
  void solve(const Depths& depths, RowSource& source, const Report& report);

  // For a stream, which resumes on any thread and saves the head.
  void use(Kernel& kernel, const Model& model);
  // Under decay a state starts with the ticks that its rows span, and the decay over them.
  enum { kSpan, kSpanDecay, kDecayHeader };
  Lanes* recent() { return head_.data(); }
  Lanes* earlier() { return earlier_head_.data(); }  // once there are over kFoldRows
  Index head_rows() const { return head_rows_; }
  // Before the two are written from a saved stream.
  void resume(Index head_rows, bool has_extremes);

 private:
  void clear(Lanes* state) const;
  void notice(const Row& row);
  Index slide(const Rows& rows, Index count, Index depth, const Report& report, Index offset_step);
  const Lanes* aged(const Lanes* state, const Lanes* later, Lanes* to) const;
  void fold(const Lanes* one, const Lanes* other, Lanes* to) const;
  void fold_head();
  void sweep_back(const Rows& rows, Index count, const Lanes* from, Lanes* to, Index to_step);
  const Lanes* suffix(const Depths& depths, RowSource& source);
  const Lanes* with_second_levels(const Lanes* suffix, bool has_rows, Lanes* whole);
  const Lanes* factor_of_rows();
  void solve_whole(const Lanes* window, const Report& report);
  void refill(const Depths& depths, RowSource& source);
  const Lanes* pick(const Lanes* states, const Depths& index, Lanes* mixed) const;

  Index whole_tail_bytes_, chunk_bytes_;
  Kernel* kernel_ = nullptr;
  const Model* model_ = nullptr;
  WindowRows window_;
  Index packs_ = 0, header_ = 0, size_ = 0, head_rows_ = 0, deepest_ = 0;
  // A long tail keeps a checkpoint every chunk_ rows, and the suffixes of one chunk at a time:
  // every batch_th, since the tree reaches the others.
  Index chunk_ = 0, chunks_ = 0, batch_ = 1;
  WindowTree tree_;
  Depths skipped_{};
  Buffer head_, run_, checkpoints_, suffixes_, scratch_;
  bool has_extremes_ = false;

  // The second levels: the head's, and the tail's at each multiple of kFoldRows. `middle_` is the
  // fold of those that the current windows hold.
  Buffer earlier_head_, later_tails_, middle_;
  bool has_second_level_ = false, middle_is_stale_ = true;
};

}  // namespace lw
