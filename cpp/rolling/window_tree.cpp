#include "rolling/window_tree.hpp"

namespace lw {

void WindowTree::begin(const Model& model, const TileFactors& factors) {
  window_ = model.window;
  batch_ = model.batch();
  size_ = factors.size;
  root_ = {};
  states_.reserve((std::bit_width(std::size_t(batch_)) + 1) * size_);
}

void WindowTree::note(Index head_rows, const Lanes* head) {
  if (head_rows <= root_.last) return;
  root_ = {head_rows, head_rows + (window_ - head_rows) % batch_};
  nodes_.clear();
  std::copy_n(head, size_, states_.data());
}

const Lanes* WindowTree::factor(TileFactors& factors, Index head_rows, const Lanes* tail,
                                RowSource& source) {
  if (nodes_.empty()) {
    factors.fold(tail, states_.data(), state(0));
    nodes_.push_back(root_);
  }
  while (nodes_.back().last < head_rows) nodes_.pop_back();
  while (nodes_.back().first < nodes_.back().last) {
    const auto [first, last] = nodes_.back();
    const Index middle = (first + last) / 2;
    const bool is_earlier = head_rows <= middle;
    const Index count = is_earlier ? last - middle : middle + 1 - first;
    const Rows rows = source.rows(same_depth(is_earlier ? window_ - middle : -first), count);
    const Lanes* const parent = state(nodes_.size() - 1);
    // The later half is the last to need its parent, and takes its place.
    if (is_earlier) {
      nodes_.push_back({first, middle});
    } else {
      nodes_.back().first = middle + 1;
    }
    factors.add_later(rows, count, parent, state(nodes_.size() - 1));
  }
  return state(nodes_.size() - 1);
}

}  // namespace lw
