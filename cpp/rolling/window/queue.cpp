#include "rolling/window/queue.hpp"

#include <optional>

#include "base/paths.hpp"

namespace lw {
namespace {

// Tails of up to so many bytes stay in cache, and are all kept.
constexpr Index kAllTailsBytes = 1 << 20;
// Otherwise those between two checkpoints may take so many.
constexpr Index kChunkBytes = 1 << 17;

}  // namespace

void WindowQueue::begin(Kernel& kernel, Index packs, Index deepest, Keeping keeping,
                        RowSource& source) {
  const Model& model = *model_;
  deepest_ = deepest;
  head_rows_ = prefix_rows_ = 0;
  factors_ = TileFactors(kernel, model, packs);
  head_.begin(factors_, model);
  if (route_ == WindowRoute::kRowsAnew) deepest = 0;
  const Index batch = route_ == WindowRoute::kTree ? WindowTree::kBatch : 1;
  const Index tails = deepest / batch;
  const Index bytes = factors_.size * sizeof(Lanes);
  const bool all_fit = tails * bytes <= kAllTailsBytes;
  keeps_checkpoints_ = keeping == Keeping::kCheckpoints && deepest <= kFoldRows &&
                       (!all_fit || tails <= kernel.strip_rows());
  Index chunk = Index(std::sqrt(double(tails)));
  if (keeping != Keeping::kLeast) chunk = all_fit ? tails : std::max(chunk, kChunkBytes / bytes);
  tails_.begin(factors_, deepest, batch, keeps_checkpoints_ ? kernel.strip_rows() : chunk, source);
  if (route_ == WindowRoute::kTree) tree_.begin(model, factors_);
}

void WindowQueue::go_on_from(const Prefix& prefix) {
  assert(model_->expands && !model_->reads_windows() && head_rows_ == 0);
  head_.begin_after(factors_, prefix.state);
  prefix_rows_ = prefix.most_rows;
  factors_.packs.has_extremes = prefix.has_extremes;
}

void WindowQueue::resume(Index head_rows, bool has_extremes) {
  head_rows_ = head_rows;
  head_.begin(factors_, *model_, head_rows);
  factors_.packs.has_extremes = has_extremes;
}

void WindowQueue::push(const Rows& rows, Index count) {
  assert(factors_.kernel && count >= 0);
  head_rows_ += count;
  if (route_ == WindowRoute::kMerge) head_.push(factors_, rows, count);
}

// A tree needs the head only at the start of each batch, so the head takes its rows then.
void WindowQueue::catch_up(Index rows, RowSource& source) {
  while (head_.rows() < rows) {
    const Index count = std::min(kLowStrip, rows - head_.rows());
    head_.push(factors_, source.rows(same_depth(-head_.rows()), count), count);
  }
}

void WindowQueue::solve(const Depths& depths, RowSource& source, const Report& given) {
  assert(factors_.kernel);
  std::optional<Report> with_rows;
  if (model_->reads_windows()) {
    window_.select(*model_, source, depths, head_rows_);
    with_rows.emplace(given).window = &window_;
  }
  const Index header = factors_.header;
  Window window{tails_.checkpoint(0), nullptr, most_rows(), false};
  if (route_ == WindowRoute::kRowsAnew) {
    window.head = window_.factor(factors_);
  } else if (route_ == WindowRoute::kTree && depths[0] > 0) {
    note_path<"window tree">();
    catch_up(tree_.first_of_batch(head_rows_), source);
    const Index shared_depth = depths[0] / WindowTree::kBatch * WindowTree::kBatch;
    const Lanes* const tail = tails_.find(factors_, same_depth(shared_depth), source);
    window.head = tree_.factor(factors_, head_rows_, tail, head_.whole(), source);
  } else {
    catch_up(head_rows_, source);
    const Lanes* tail = whole_tail(depths, source);
    const bool has_tail = depths != Depths{};
    if (has_tail && header) tail = factors_.aged(tail, head_.whole(), aged_.reserve(factors_.size));
    window = {tail + header, head_.whole() + header, most_rows(), has_tail};
  }
  factors_.kernel->solve(factors_.packs, window, with_rows ? *with_rows : given);
}

// With the rows that have folded. It lasts until the next call.
const Lanes* WindowQueue::whole_tail(const Depths& depths, RowSource& source) {
  const Lanes* const tail = tails_.find(factors_, depths, source);
  if (deepest_ <= kFoldRows) return tail;
  Depths folds;
  std::ranges::transform(depths, folds.begin(), Tails::folds);
  if (folds == Depths{}) return tail;
  Lanes* const whole = whole_tail_.reserve(factors_.size);
  factors_.fold(tail, tails_.later(folds, later_.reserve(factors_.size)), whole);
  return whole;
}

}  // namespace lw
