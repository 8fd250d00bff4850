#include "rolling/queue.hpp"

#include <optional>
#include <utility>

#include "support/parallel.hpp"

namespace lw {
namespace {

constexpr Index kUnfilled = std::numeric_limits<Index>::max();
// A row of a state this large takes long enough to be worth a look for Ctrl-C.
constexpr Index kSlowStatePacks = 1024;
constexpr Index kRunBytes = 1 << 14;

// A chunk holds the depths above its checkpoint's, up to that of the next.
Index last_row(Index depth) { return std::max<Index>(0, depth - 1); }

}  // namespace

void WindowQueue::begin(Kernel& kernel, const Model& model, Index packs, Index deepest,
                        RowSource& source) {
  has_extremes_ = has_second_level_ = false;
  use(kernel, model);
  head_rows_ = 0;
  deepest_ = deepest;
  packs_ = packs;
  header_ = model.decays() && !model.window_weights ? kDecayHeader : 0;
  size_ = header_ + kernel.state_size(packs);
  batch_ = model.batch();
  if (model.window_weights) deepest = 0;  // no tail could serve two windows
  if (batch_ > 1) tree_.begin(model, packs, size_);
  const Index bytes = size_ * sizeof(Lanes), suffixes = std::max<Index>(1, deepest / batch_);
  deepest -= deepest % batch_;
  chunk_ = batch_ * (suffixes * bytes <= whole_tail_bytes_
                         ? suffixes
                         : std::max(Index(std::sqrt(double(suffixes))), chunk_bytes_ / bytes));
  if (deepest > kFoldRows) chunk_ = std::bit_floor(std::size_t(std::min(chunk_, kFoldRows)));
  chunks_ = std::max<Index>(1, (deepest + chunk_ - 1) / chunk_);
  skipped_ = same_depth(kUnfilled);

  clear(head_.reserve(size_));
  scratch_.reserve(size_);
  suffixes_.reserve((std::min(chunk_, deepest) / batch_ + 1) * size_);
  Lanes* checkpoint = checkpoints_.reserve(chunks_ * size_);
  clear(checkpoint);
  Lanes* folded = nullptr;
  if (deepest > kFoldRows)
    clear(folded = later_tails_.reserve((last_row(deepest) / kFoldRows + 1) * size_));
  for (Index chunk = 1; chunk < chunks_; ++chunk, checkpoint += size_) {
    const Rows rows = source.rows(same_depth(chunk * chunk_), chunk_);
    sweep_back(rows, chunk_, checkpoint, checkpoint + size_, 0);
    if (chunk * chunk_ % kFoldRows != 0) continue;
    fold(folded, checkpoint + size_, folded + size_);
    folded += size_;
    kernel.clear(packs, checkpoint + size_ + header_);
  }
}

void WindowQueue::use(Kernel& kernel, const Model& model) {
  model_ = &model;
  kernel_ = &kernel;
  kernel.has_extremes = has_extremes_;
}

void WindowQueue::resume(Index head_rows, bool has_extremes) {
  head_rows_ = head_rows;
  has_extremes_ = has_extremes;
  has_second_level_ = middle_is_stale_ = head_rows > kFoldRows;
  if (has_second_level_) clear(earlier_head_.reserve(size_));
}

void WindowQueue::notice(const Row& row) {
  if (row.is_extreme) [[unlikely]]
    has_extremes_ = kernel_->has_extremes = true;
}

// The state as it stands after the rows of a later one.
const Lanes* WindowQueue::aged(const Lanes* state, const Lanes* later, Lanes* to) const {
  if (!header_) return state;
  kernel_->age(packs_, later[kSpan], later[kSpanDecay], state + header_, to + header_);
  return to;
}

// Leaves the header as it was.
void WindowQueue::fold(const Lanes* one, const Lanes* other, Lanes* to) const {
  kernel_->fold(packs_, one + header_, other + header_, to + header_);
}

void WindowQueue::fold_head() {
  if (head_rows_ == kFoldRows) clear(earlier_head_.reserve(size_));
  Lanes *const earlier = earlier_head_.data(), *const recent = head_.data(),
               *const both = scratch_.data();
  fold(aged(earlier, recent, earlier), recent, both);
  std::copy(both + header_, both + size_, earlier + header_);
  if (header_) {
    earlier[kSpan] += recent[kSpan];
    earlier[kSpanDecay] *= recent[kSpanDecay];
  }
  clear(recent);
  has_second_level_ = middle_is_stale_ = true;
}

void WindowQueue::clear(Lanes* state) const {
  if (header_) {
    state[kSpan] = 0.0;
    state[kSpanDecay] = 1.0;
  }
  kernel_->clear(packs_, state + header_);
}

void WindowQueue::pass(const Rows& all, Index count) {
  if (model_->window_weights) {
    head_rows_ += count;
    return;
  }
  notice(all.first);
  const Relevance fresh{1.0, 0.0};
  Lanes *const state = head_.data(), *const factors = state + header_;
  for (Index done = 0, run = 1; done < count; done += run) {
    if (size_ > kSlowStatePacks) check_interrupt();
    if (head_rows_ % kFoldRows == 0 && head_rows_ > 0) [[unlikely]]
      fold_head();
    const Rows rows = all.from(done);
    if (header_) {
      const Lanes* const decay = rows.first.decay;
      state[kSpan] += decay[0];
      state[kSpanDecay] *= decay[1];
      kernel_->age(packs_, decay[0], decay[1], factors, factors);
    } else if (batch_ == 1) {
      run = std::min(count - done, kFoldRows - head_rows_ % kFoldRows);
    }
    kernel_->add(packs_, rows, run, &fresh, factors, factors, 0);
    head_rows_ += run;
    if (batch_ > 1) tree_.note(head_rows_, factors);
  }
}

// Small states go in runs: first the heads, then the windows. That spares a call for each row, and
// lets the processor work on several at once. Returns how many rows it took, if any.
Index WindowQueue::slide(const Rows& rows, Index count, Index depth, const Report& report,
                         Index offset_step) {
  if (header_ || batch_ > 1 || model_->reads_windows()) return 0;
  const Index longest = kRunBytes / (size_ * Index(sizeof(Lanes)));
  if (longest < 4 || head_rows_ % kFoldRows == 0 || last_row(depth) < skipped_[0]) return 0;
  Index run = std::min({count, longest, kFoldRows - head_rows_ % kFoldRows});
  if (depth > 0) run = std::min(run, depth - skipped_[0]);
  notice(rows.first);
  head_rows_ += run;
  Lanes *const heads = run_.reserve(2 * longest * size_), *const wholes = heads + longest * size_;
  kernel_->add(packs_, rows, run, nullptr, head_.data(), heads, size_);
  std::copy_n(heads + (run - 1) * size_, size_, head_.data());
  Windows windows{.tail = suffixes_.data() + (depth - skipped_[0]) * size_,
                  .head = heads,
                  .most_rows = deepest_ + head_rows_,
                  .count = run,
                  .tail_step = depth > 0 ? -size_ : 0,
                  .head_step = size_,
                  .offset_step = offset_step,
                  .last_rows = &rows,
                  .has_tail = depth > 0 || has_second_level_};
  if (has_second_level_ && depth == 0) windows.tail = with_second_levels(nullptr, false, wholes);
  if (has_second_level_ && depth > 0) {
    for (Index i = 0; i < run; ++i)
      with_second_levels(windows.tail_of(i), true, wholes + i * size_);
    windows.tail = wholes, windows.tail_step = size_;
  }
  kernel_->solve(packs_, windows, report);
  return run;
}

// Adds rows newest first. A tail's weights are those of the moment of its newest row.
void WindowQueue::sweep_back(const Rows& rows, Index count, const Lanes* from, Lanes* to,
                             Index to_step) {
  notice(rows.first);
  const Rows backwards = rows.backwards_from(count - 1);
  if (!header_) return kernel_->add(packs_, backwards, count, nullptr, from, to, to_step);
  for (Index i = 0; i < count; ++i, from = to, to += to_step) {
    const Rows own = backwards.from(i);
    const Row& row = own.first;
    const Relevance relevance{from[kSpanDecay], from[kSpan]};
    to[kSpan] = relevance.age + row.decay[0];
    to[kSpanDecay] = relevance.factor * row.decay[1];
    kernel_->add(packs_, own, 1, &relevance, from + header_, to + header_, 0);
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

void WindowQueue::refill(const Depths& depths, RowSource& source) {
  Depths chunks, starts;
  Index count = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    chunks[lane] = last_row(depths[lane]) / chunk_;
    skipped_[lane] = chunks[lane] * chunk_;
    count = std::max(count, depths[lane] - skipped_[lane]);
  }
  has_second_level_ = head_rows_ > kFoldRows || std::ranges::max(skipped_) >= kFoldRows;
  middle_is_stale_ = true;
  Lanes* state = suffixes_.data();
  std::copy_n(pick(checkpoints_.data(), chunks, scratch_.data()), size_, state);
  if (count == 0) return;
  for (int lane = 0; lane < kLanes; ++lane) starts[lane] = skipped_[lane] + count;
  const Rows rows = source.rows(starts, count);
  if (batch_ == 1) return sweep_back(rows, count, state, state + size_, size_);
  for (Index left = count; left > 0; left -= batch_, state += size_)
    sweep_back(rows.from(left - batch_), batch_, state, state + size_, 0);
}

const Lanes* WindowQueue::suffix(const Depths& depths, RowSource& source) {
  bool filled = true;
  for (int lane = 0; lane < kLanes; ++lane) filled &= last_row(depths[lane]) >= skipped_[lane];
  if (!filled) refill(depths, source);
  Depths index;
  for (int lane = 0; lane < kLanes; ++lane) index[lane] = depths[lane] - skipped_[lane];
  if (batch_ > 1) return suffixes_.data() + index[0] / batch_ * size_;
  return pick(suffixes_.data(), index, scratch_.data());
}

// Adds each of the window's rows anew.
const Lanes* WindowQueue::factor_of_rows() {
  Lanes *whole = head_.data(), *part = scratch_.data(), *both = run_.reserve(size_);
  clear(whole);
  for (Index done = 0; done < window_.size();) {
    const bool is_later = done >= kFoldRows;
    if (is_later && done % kFoldRows == 0) clear(part);
    const Piece piece = window_.piece(done);
    notice(piece.rows.first);
    Lanes* const state = is_later ? part : whole;
    kernel_->add(packs_, piece.rows, piece.count, piece.relevance, state, state, 0);
    done += piece.count;
    if (!is_later || (done % kFoldRows != 0 && done < window_.size())) continue;
    fold(whole, part, both);
    std::swap(whole, both);
  }
  return whole;
}

void WindowQueue::solve_whole(const Lanes* window, const Report& report) {
  const Lanes* const empty = checkpoints_.data();
  kernel_->solve(
      packs_,
      {.tail = empty, .head = window, .most_rows = deepest_ + head_rows_, .has_tail = false},
      report);
}

void WindowQueue::solve(const Depths& depths, RowSource& source, const Report& given) {
  std::optional<Report> with_rows;
  if (model_->reads_windows()) {
    window_.select(*model_, source, depths, head_rows_);
    with_rows.emplace(given).window = &window_;
  }
  const Report& report = with_rows ? *with_rows : given;
  if (model_->window_weights) return solve_whole(factor_of_rows(), report);
  const Lanes* const head = head_.data();
  if (batch_ > 1 && depths[0] > 0) {
    const Lanes* const tail = suffix(same_depth(depths[0] - depths[0] % batch_), source);
    const Lanes* const window = tree_.factor(*kernel_, head_rows_, tail, source);
    has_extremes_ = kernel_->has_extremes;
    return solve_whole(window, report);
  }
  const bool has_rows = std::ranges::any_of(depths, [](Index depth) { return depth > 0; });
  const Lanes* tail = suffix(depths, source);
  if (has_second_level_) tail = with_second_levels(tail, has_rows, run_.reserve(size_));
  kernel_->solve(packs_,
                 {.tail = aged(tail, head, scratch_.data()) + header_,
                  .head = head + header_,
                  .most_rows = deepest_ + head_rows_,
                  .has_tail = has_rows || has_second_level_},
                 report);
}

// All of the window but the recent rows of its head. It may use `whole`.
[[gnu::noinline]] const Lanes* WindowQueue::with_second_levels(const Lanes* suffix, bool has_rows,
                                                               Lanes* whole) {
  Lanes* const middle = middle_.reserve(size_);
  const Lanes* const earlier = head_rows_ > kFoldRows ? earlier_head_.data() : nullptr;
  if (std::exchange(middle_is_stale_, false)) {
    Depths folds;
    for (int lane = 0; lane < kLanes; ++lane) folds[lane] = skipped_[lane] / kFoldRows;
    const Lanes* const later =
        std::ranges::max(folds) > 0 ? pick(later_tails_.data(), folds, whole) : nullptr;
    if (later && earlier) {
      fold(aged(later, earlier, whole), earlier, middle);
    } else {
      std::copy_n(later ? later : earlier, size_, middle);
    }
  }
  if (!has_rows) return middle;
  fold(earlier ? aged(suffix, earlier, scratch_.data()) : suffix, middle, whole);
  return whole;
}

}  // namespace lw
