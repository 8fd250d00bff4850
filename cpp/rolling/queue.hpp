// A tile's window as a queue made of two stacks. The head is one factor, which takes each new row.
// The tail is the factor of every suffix of the block before, found by sweeping it backwards.
//
// Rounding grows with the number of rows that are added one by one. So at fixed counts from the
// edge, either side folds its factor into a second level and starts an empty one.
#pragma once

#include "rolling/row_block.hpp"

namespace lw {

// For each lane, a number of tail rows, counted back from the edge.
using Depths = std::array<Index, kLanes>;

// An expanding stream's saved state depends on this.
inline constexpr Index kFoldRows = 8192;

class TailSource {
 public:
  // In time order, the `count` rows that come before each lane's `skipped` newest tail rows.
  virtual Rows tail_rows(const Depths& skipped, Index count) = 0;

 protected:
  ~TailSource() = default;
};

class WindowQueue {
 public:
  // A tail up to the first size is kept whole. A larger one is recomputed in chunks of the second,
  // or of the square root of its rows if that is more.
  explicit WindowQueue(Index whole_tail_bytes = 3 << 20, Index chunk_bytes = 1 << 17)
      : whole_tail_bytes_(whole_tail_bytes), chunk_bytes_(chunk_bytes) {}

  // Starts a block with an empty head. No window will be deeper than `deepest`.
  void begin(Kernel& kernel, const Model& model, Index packs, Index deepest, TailSource& source);
  void push(const Row& row);
  // Depths must not grow within a block.
  void solve(Index depth, TailSource& source, const Report& report);
  // For a tile of one pack. A block must keep to one of the two forms.
  void solve(const Depths& depths, TailSource& source, const Report& report);

  // Pushes each row and solves its window, where windows count rows and results lie `offset_step`
  // apart. `depth` is that of the first.
  void slide(const Rows& rows, Index count, Index depth, TailSource& source, Report report,
             Index offset_step);

  // For a stream, which resumes on any thread and saves the head.
  void use(Kernel& kernel);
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
  const Lanes* aged(const Lanes* state, const Lanes* later, Lanes* to) const;
  void fold(const Lanes* one, const Lanes* other, Lanes* to) const;
  void fold_head();
  void sweep_back(const Rows& rows, Index count, const Lanes* from, Lanes* to, Index to_step);
  void solve_with(const Lanes* suffix, bool has_rows, const Report& report);
  const Lanes* with_second_levels(const Lanes* suffix, bool has_rows, Lanes* whole);
  void refill(const Depths& depths, TailSource& source);
  const Lanes* pick(const Lanes* states, const Depths& index, Lanes* mixed) const;

  Index whole_tail_bytes_, chunk_bytes_;
  Kernel* kernel_ = nullptr;
  Index packs_ = 0, header_ = 0, size_ = 0, head_rows_ = 0;
  // A long tail keeps a checkpoint every chunk_ rows, and the suffixes of one chunk at a time.
  Index chunk_ = 0, chunks_ = 0;
  Depths skipped_{};
  Buffer head_, run_, checkpoints_, suffixes_, scratch_;
  bool has_extremes_ = false;

  // The second levels: the head's, and the tail's at each multiple of kFoldRows. `middle_` is the
  // fold of those that the current windows hold.
  Buffer earlier_head_, later_tails_, middle_;
  bool has_second_level_ = false, middle_is_stale_ = true;
};

}  // namespace lw
