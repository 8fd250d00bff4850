#include "rolling/queue.hpp"

#include "support/parallel.hpp"

namespace lw {
namespace {

constexpr Index kUnfilled = std::numeric_limits<Index>::max();
// A row of a state this large takes long enough to be worth a look for Ctrl-C.
constexpr Index kSlowStatePacks = 1024;

Depths same_depth(Index depth) {
  Depths depths;
  depths.fill(depth);
  return depths;
}

}  // namespace

void WindowQueue::begin(Kernel& kernel, const Model& model, Index packs, Index deepest,
                        TailSource& source) {
  kernel_ = &kernel;
  packs_ = packs;
  header_ = model.decays() ? kDecayHeader : 0;
  size_ = header_ + kernel.state_size(packs);
  const Index bytes = size_ * sizeof(Lanes);
  chunk_ = std::max<Index>(1, deepest);
  if (chunk_ * bytes > whole_tail_bytes_) {
    chunk_ = std::max(Index(std::sqrt(double(chunk_))), chunk_bytes_ / bytes);
  }
  chunks_ = std::max<Index>(1, (deepest + chunk_ - 1) / chunk_);
  skipped_ = same_depth(kUnfilled);

  clear(head_.reserve(size_));
  scratch_.reserve(size_);
  suffixes_.reserve((std::min(chunk_, deepest) + 1) * size_);
  Lanes* checkpoint = checkpoints_.reserve(chunks_ * size_);
  clear(checkpoint);
  for (Index chunk = 1; chunk < chunks_; ++chunk, checkpoint += size_) {
    const Rows rows = source.tail_rows(same_depth((chunk - 1) * chunk_), chunk_);
    sweep_back(rows, chunk_, checkpoint, checkpoint + size_, 0);
  }
}

void WindowQueue::clear(Lanes* state) const {
  if (header_) {
    state[kSpan] = 0.0;
    state[kSpanDecay] = 1.0;
  }
  kernel_->clear(packs_, state + header_);
}

void WindowQueue::push(const Row& row) {
  if (size_ > kSlowStatePacks) check_interrupt();
  Lanes* const state = head_.data();
  Lanes* const factors = state + header_;
  if (header_) {
    state[kSpan] += row.decay[0];
    state[kSpanDecay] *= row.decay[1];
    kernel_->age(packs_, row.decay[0], row.decay[1], factors, factors);
  }
  kernel_->add(packs_, row, 1.0, 0.0, factors, factors);
}

// Adds rows newest first. A tail's weights are those of the moment of its newest row.
void WindowQueue::sweep_back(const Rows& rows, Index count, const Lanes* from, Lanes* to,
                             Index to_step) {
  Lanes age = 0.0, relevance = 1.0;
  for (Index i = count - 1; i >= 0; --i, from = to, to += to_step) {
    const Row row = rows[i];
    if (header_) {
      age = from[kSpan];
      relevance = from[kSpanDecay];
      to[kSpan] = age + row.decay[0];
      to[kSpanDecay] = relevance * row.decay[1];
    }
    kernel_->add(packs_, row, relevance, age, from + header_, to + header_);
  }
}

// Each lane's own entry of an array of states.
const Lanes* WindowQueue::pick(const Lanes* states, const Depths& index, Lanes* mixed) const {
  Index differences = 0;
  for (const Index entry : index) differences |= entry ^ index[0];
  if (differences == 0) return states + index[0] * size_;

  const double* sources[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    sources[lane] = doubles(states + index[lane] * size_) + lane;
  }
  for (Index i = 0, size = size_; i < size; ++i) {
    mixed[i] = Lanes::build([&](int lane) { return sources[lane][i * kLanes]; });
  }
  return mixed;
}

void WindowQueue::refill(const Depths& depths, TailSource& source) {
  Depths chunks;
  Index count = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    chunks[lane] = std::min(depths[lane] / chunk_, chunks_ - 1);
    skipped_[lane] = chunks[lane] * chunk_;
    count = std::max(count, depths[lane] - skipped_[lane]);
  }
  Lanes* const first = suffixes_.data();
  std::copy_n(pick(checkpoints_.data(), chunks, scratch_.data()), size_, first);
  if (count > 0) sweep_back(source.tail_rows(skipped_, count), count, first, first + size_, size_);
}

void WindowQueue::solve(Index depth, TailSource& source, const Report& report) {
  if (depth < skipped_[0]) refill(same_depth(depth), source);
  solve_with(suffixes_.data() + (depth - skipped_[0]) * size_, report);
}

void WindowQueue::solve(const Depths& depths, TailSource& source, const Report& report) {
  bool filled = true;
  for (int lane = 0; lane < kLanes; ++lane) filled &= depths[lane] >= skipped_[lane];
  if (!filled) refill(depths, source);
  Depths index;
  for (int lane = 0; lane < kLanes; ++lane) index[lane] = depths[lane] - skipped_[lane];
  solve_with(pick(suffixes_.data(), index, scratch_.data()), report);
}

void WindowQueue::solve_with(const Lanes* tail, const Report& report) {
  const Lanes* const head = head_.data();
  if (header_) {
    kernel_->age(packs_, head[kSpan], head[kSpanDecay], tail + header_, scratch_.data() + header_);
    tail = scratch_.data();
  }
  kernel_->solve(packs_, tail + header_, head + header_, report);
}

}  // namespace lw
