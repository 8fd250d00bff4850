// The R of a Householder QR of [A B], built from blocks of rows that stay in cache. Q is not kept.
#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "linalg/method.hpp"
#include "linalg/reflections.hpp"
#include "linalg/triangular.hpp"

namespace lw {

class Triangle {
 public:
  static constexpr Index kBlockRows = 256;

  // A has `pivots` columns, and [A B] has `columns`. An explicit method runs on Eigen.
  void reset(Index pivots, Index columns, Method method);

  // Adds `rows` rows. fill(column, first_row, count, to) writes part of one column; it may write
  // on to the end of the last pack. `first_row` is a multiple of kBlockRows.
  template <class Fill>
  void add_rows(Index rows, Fill fill) {
    if (by_eigen_) return add_rows_by_eigen(rows, fill);
    for (Index first = 0; first < rows; first += kBlockRows) {
      const Index count = std::min(kBlockRows, rows - first);
      start_block(count);
      for (Index group = 0; group < columns_; group += kGroup) {
        if (group > 0 ? group % 64 == 0 : first > 0) check_interrupt();
        const int width = int(std::min<Index>(kGroup, columns_ - group));
        for (int i = 0; i < width; ++i) {
          double* const to = doubles(group_memory(group) + i * stride_);
          fill(group + i, first, count, to);
          for (Index row = count; row < packs_ * kLanes; ++row) to[row] = 0;
        }
        reduce_group(group, width);
      }
    }
  }
  void merge(const Triangle& other);
  // Leaves the triangle of A alone.
  void drop_sides();
  void release_block() { block_ = {}; }

  // Row-major, `pivots` by `columns`. A zero column of A leaves a zero row.
  const double* data() const { return r_.data(); }
  double operator()(Index i, Index j) const { return r_[i * columns_ + j]; }
  // The triangle of A's first `size` columns.
  TriangleView view(Index size) const { return {r_.data(), size, columns_}; }
  // The sum of squares that A leaves of a column of B.
  double leftover(Index column) const { return r_[pivots_ * columns_ + column]; }

 private:
  static constexpr int kGroup = kReflectedTogether;

  // Blocks grow with A, since each is factored together with all of R.
  template <class Fill>
  void add_rows_by_eigen(Index rows, Fill fill) {
    const Index block = kBlockRows * (2 + pivots_ / 64);
    for (Index first = 0; first < rows; first += block) {
      if (first > 0) check_interrupt();
      const Index count = std::min(block, rows - first);
      start_eigen_block(count);
      for (Index column = 0; column < columns_; ++column)
        fill(column, first, count, eigen_column(column));
      reduce_by_eigen(count);
    }
  }
  void start_eigen_block(Index rows);
  double* eigen_column(Index column) const;
  void reduce_by_eigen(Index rows);

  void start_block(Index rows);
  Lanes* group_memory(Index group) const;
  void reduce_group(Index group, int width);

  bool by_eigen_ = false;
  Index pivots_ = 0, columns_ = 0, packs_ = 0, stride_ = 0;
  std::vector<double> r_;  // with one more row, for the leftovers
  std::vector<Reflector> reflectors_;
  Buffer block_;
};

}  // namespace lw
