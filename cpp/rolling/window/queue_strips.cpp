// How a WindowQueue makes a Strip for its kernel.
#include "base/paths.hpp"
#include "rolling/window/queue.hpp"

namespace lw {

Index WindowQueue::slide(const Rows& rows, Index count, const DepthsOfWindows& depths,
                         RowSource& source, const Report& report, Index offset_step) {
  assert(route_ == WindowRoute::kMerge && !(keeps_checkpoints_ && depths.differ_by_lane));
  count = head_.admit(factors_, factors_.noticed(rows), strip_length(depths, count));
  head_rows_ += count;
  Strip strip{.entering = rows,
              .count = count,
              .most_rows = most_rows(),
              .offset_step = offset_step,
              .decays = model_->decays()};
  place_tails(depths, source, strip);
  if (strip.decays && strip.has_tail()) note_decay(strip);
  strip.tail += factors_.header;
  factors_.kernel->slide(factors_.packs, strip, head_.whole() + factors_.header, report);
  return count;
}

// Unless they are gathered, the tails of a strip all come from one checkpoint.
Index WindowQueue::strip_length(const DepthsOfWindows& depths, Index count) const {
  const Index depth = depths.in_first_lane(0);
  const bool has_tail = depths[0] != Depths{};
  const bool is_high = has_tail ? keeps_checkpoints_ : factors_.packs.end == 1;
  count = std::min(count, is_high ? factors_.kernel->strip_rows() : kLowStrip);
  if (!has_tail || depths.differ_by_lane) return count;

  const Index beyond_checkpoint = tails_.rows_beyond_checkpoint(depth);
  if (!depths.listed) return std::min(count, beyond_checkpoint);
  Index length = 1;
  while (length < count && depth - depths.in_first_lane(length) < beyond_checkpoint) ++length;
  return length;
}

void WindowQueue::place_tails(const DepthsOfWindows& depths, RowSource& source, Strip& strip) {
  const Index depth = depths.in_first_lane(0);
  strip.tail = tails_.checkpoint(0);
  if (depths[0] == Depths{}) return;
  if (depths.differ_by_lane || Tails::folds(depth) > 0) return gather_tails(depths, source, strip);

  if (depths.listed) {
    note_path<"windows of time in strips">();
    places_.resize(strip.count);
    for (Index i = 0; i < strip.count; ++i) places_[i] = depth - depths.in_first_lane(i);
    strip.places = places_.data();
  }
  if (keeps_checkpoints_) {
    note_path<"tails from checkpoints">();
    strip.tail = tails_.checkpoint(depth);
    strip.depth = tails_.rows_beyond_checkpoint(depth);
    const Rows leaving = source.rows(same_depth(depth), strip.depth);
    strip.leaving = factors_.noticed(leaving).backwards_from(strip.depth - 1);
  } else {
    strip.tail = tails_.find(factors_, same_depth(depth), source);
    strip.tail_step = -factors_.size;
  }
}

// Copies each distinct one.
void WindowQueue::gather_tails(const DepthsOfWindows& depths, RowSource& source, Strip& strip) {
  note_path<"gathered tails">();
  const Index size = factors_.size;
  Lanes* const gathered = gathered_.reserve(strip.count * size);
  places_.resize(strip.count);
  Index place = -1;
  for (Index i = 0; i < strip.count; ++i) {
    if (i == 0 || depths[i] != depths[i - 1]) {
      ++place;
      std::copy_n(whole_tail(depths[i], source), size, gathered + place * size);
    }
    places_[i] = place;
  }
  strip.tail = gathered;
  strip.tail_step = size;
  strip.places = places_.data();
}

// It also lengthens the head's span by the strip's rows. Only tails need that, and after a window
// without one the block has no more.
void WindowQueue::note_decay(Strip& strip) {
  if (strip.depth > 0) {
    leaving_relevance_.resize(strip.depth + 1);
    factors_.find_relevance(strip.leaving, strip.depth, strip.tail, leaving_relevance_.data());
    strip.leaving_relevance = leaving_relevance_.data();
  }
  tail_relevance_.resize(std::max<Index>(strip.count, std::ssize(tail_relevance_)));
  Relevance* const spans = tail_relevance_.data();
  factors_.lengthen_span(strip.entering, strip.count, head_.whole(),
                         [spans](Index i, const Relevance& span) { spans[i] = span; });
  strip.tail_relevance = spans;
}

}  // namespace lw
