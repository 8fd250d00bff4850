// A tile's window as a queue made of two stacks. The head is one factor, which takes each new row.
// The tail is the factor of every suffix of the block before, found by sweeping it backwards.
#pragma once

#include "rolling/row_block.hpp"

namespace lw {

// For each lane, a number of tail rows, counted back from the edge.
using Depths = std::array<Index, kLanes>;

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

  // For a stream, which resumes on any thread and saves the head's factors.
  void use(Kernel& kernel) { kernel_ = &kernel; }
  Lanes* head() { return head_.data() + header_; }

 private:
  // Under decay a state starts with the ticks that its rows span, and the decay over them.
  enum { kSpan, kSpanDecay, kDecayHeader };

  void clear(Lanes* state) const;
  void sweep_back(const Rows& rows, Index count, const Lanes* from, Lanes* to, Index to_step);
  void solve_with(const Lanes* tail, const Report& report);
  void refill(const Depths& depths, TailSource& source);
  const Lanes* pick(const Lanes* states, const Depths& index, Lanes* mixed) const;

  Index whole_tail_bytes_, chunk_bytes_;
  Kernel* kernel_ = nullptr;
  Index packs_ = 0, header_ = 0, size_ = 0;
  // A long tail keeps a checkpoint every chunk_ rows, and the suffixes of one chunk at a time.
  Index chunk_ = 0, chunks_ = 0;
  Depths skipped_{};
  Buffer head_, checkpoints_, suffixes_, scratch_;
};

}  // namespace lw
