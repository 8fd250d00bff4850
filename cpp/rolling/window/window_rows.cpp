#include "rolling/window/window_rows.hpp"

#include "base/parallel.hpp"

namespace lw {

void WindowRows::select(const Model& model, RowSource& source, const Depths& depths,
                        Index head_rows) {
  model_ = &model;
  source_ = &source;
  head_rows_ = head_rows;
  size_ = head_rows + std::ranges::max(depths);
  least_size_ = head_rows + std::ranges::min(depths);
  sizes_ = Lanes::build([&](int lane) { return double(head_rows + depths[lane]); });
}

Piece WindowRows::piece(Index skipped) {
  check_interrupt();
  const Index count = std::min(kPieceRows, size_ - skipped);
  const Rows rows =
      source_->window_rows(skipped + count - head_rows_, count).backwards_from(count - 1);
  const Lanes held = sizes_ - double(skipped);
  if (!model_->has_relevance()) return {rows, count, nullptr, held, least_size_ - skipped};

  relevance_.resize(kPieceRows);
  const double* const by_position = model_->window_weights;
  const Index newest = model_->window - 1 - skipped;
  const bool decays = model_->decays();
  Relevance decayed = skipped == 0 ? Relevance::of_newest_row() : decayed_;
  for (Index i = 0; i < count; ++i) {
    relevance_[i] = {decayed.factor * (by_position ? by_position[newest - i] : 1), decayed.age};
    if (decays) decayed = decayed.older_by(*rows[i].decay);
  }
  decayed_ = decayed;
  return {rows, count, relevance_.data(), held, least_size_ - skipped};
}

const Lanes* WindowRows::factor(TileFactors& factors) {
  Lanes *whole = states_.reserve(3 * factors.size), *both = whole + factors.size;
  Lanes* const part = both + factors.size;
  for (Index done = 0; done < size_;) {
    Lanes* const state = done < kFoldRows ? whole : part;
    if (done % kFoldRows == 0) factors.cleared(state);
    const Piece next = piece(done);
    factors.noticed(next.rows);
    factors.kernel->add(factors.packs, next.rows, next.count, next.relevance, state, state, 0);
    done += next.count;
    if (state == whole || (done % kFoldRows != 0 && done < size_)) continue;
    factors.fold(whole, part, both);
    std::swap(whole, both);
  }
  return whole;
}

}  // namespace lw
