#include "linalg/triangle.hpp"

namespace lw {

void Triangle::reset(Index pivots, Index columns, Method method) {
  by_eigen_ = method != Method::kAuto;
  pivots_ = pivots;
  columns_ = columns;
  r_.assign((pivots + 1) * columns, 0.0);
  reflectors_.resize(pivots);
}

void Triangle::start_block(Index rows) {
  packs_ = packs_for(rows);
  stride_ = packs_ | 1;  // odd, so that columns fall in different cache sets
  block_.reserve((pivots_ + 2 * kGroup) * stride_);
}

void Triangle::start_eigen_block(Index rows) {
  stride_ = packs_for(pivots_) + packs_for(rows);
  block_.reserve(std::max<Index>(1, columns_) * stride_);
}

// Each column has room for its part of R above it.
double* Triangle::eigen_column(Index column) const {
  return doubles(block_.data() + column * stride_ + packs_for(pivots_));
}

// Columns of A stay, as the reflectors. Groups of B take turns in one place.
Lanes* Triangle::group_memory(Index group) const {
  return block_.data() + std::min(group, pivots_ + kGroup) * stride_;
}

void Triangle::reduce_group(Index group, int width) {
  const Reflections<Lanes, double> block{.r = r_.data(),
                                         .pivots = pivots_,
                                         .columns = columns_,
                                         .reflectors = reflectors_.data(),
                                         .vectors = block_.data(),
                                         .packs = packs_,
                                         .stride = stride_};
  block.reduce_group(group, width, group_memory(group));
}

void Triangle::drop_sides() {
  for (Index i = 1; i < pivots_; ++i) {
    for (Index j = 0; j < pivots_; ++j) r_[i * pivots_ + j] = r_[i * columns_ + j];
  }
  columns_ = pivots_;
}

void Triangle::merge(const Triangle& other) {
  add_rows(pivots_, [&](Index column, Index first, Index count, double* to) {
    for (Index i = 0; i < count; ++i) to[i] = other(first + i, column);
  });
  for (Index j = pivots_; j < columns_; ++j) r_[pivots_ * columns_ + j] += other.leftover(j);
}

}  // namespace lw
