// A Householder QR of [A B], built from blocks of rows that stay in cache. Each block is reflected
// into the R of those before. Q is kept only on request.
//
// R starts as zeros, which makes this the modified Gram-Schmidt method (Björck and Paige, 1992).
// Its solutions are as stable as any Householder QR's, so long as Q is applied by its reflections.
#pragma once

#include <cassert>
#include <vector>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "base/strided.hpp"
#include "linalg/method.hpp"
#include "linalg/reflections.hpp"
#include "linalg/triangular.hpp"
#include "simd/transpose.hpp"

namespace lw {

// C is a double, or Lanes for a matrix in each lane.
template <class C>
class BasicTriangle {
 public:
  static constexpr Index kRowsPerPack = kLanes / kLanesOf<C>;
  static constexpr Index kBlockRows = kRowsPerPack == 1 ? 64 : 256;

  // A has `pivots` columns, and [A B] has `columns`. An explicit method runs on Eigen. With two
  // `parts`, they are the real form of complex ones; see Reflections.
  void reset(Index pivots, Index columns, Method method, Index parts = 1) {
    assert(method == Method::kAuto || (std::is_same_v<C, double>));
    by_eigen_ = method != Method::kAuto;
    keeps_q_ = false;
    pivots_ = pivots;
    columns_ = columns;
    parts_ = parts;
    r_.assign((pivots + 1) * columns, C(0.0));
    reserve_reflectors(1);
  }

  // For multiply_by_q. It comes after `reset`, with so many rows to come in so many calls. There
  // must be no B, and no explicit method.
  void keep_q(Index rows, Index calls = 1) {
    assert(!by_eigen_ && columns_ == pivots_);
    keeps_q_ = true;
    const Index blocks = rows / kBlockRows + calls;
    kept_.clear();
    kept_vectors_.reserve(pivots_ * (rows / kRowsPerPack + 2 * blocks));
    reserve_reflectors(blocks);
  }

  // Adds `rows` rows. fill(column, first_row, count, to) writes part of one column; it may write
  // on to the end of the last pack. `first_row` is a multiple of kBlockRows.
  // Any `rows_of_a` is the same A, as plain float64 rows, from which it reads whole groups faster.
  void add_rows(Index rows, auto fill, const Strided& rows_of_a = {}) {
    add(rows, false, fill, rows_of_a);
  }

  void merge(const BasicTriangle& other) {
    add(pivots_, true, [&](Index column, Index first, Index count, C* to) {
      for (Index i = 0; i < count; ++i) to[i] = other(first + i, column);
    });
    for (Index j = pivots_; j < columns_; ++j) r_[pivots_ * columns_ + j] += other.leftover(j);
  }

  // Finds the part of Q·z that belongs to the `rows` of the last call that added any, and forgets
  // that call. `z` is row-major, with a row for each pivot. It becomes what the calls before take.
  // take(side, first_row, count, from) gets part of one column.
  void multiply_by_q(Index rows, Index sides, C* z, auto take) {
    Lanes* const memory = block_.reserve(kGroup * stride_for(std::min(rows, kBlockRows)));
    for (Index end = rows; end > 0; kept_.pop_back()) {
      const auto [block, count] = kept_.back();
      end -= count;
      for (Index side = 0; side < sides; side += kGroup) {
        if (side > 0 ? side % kColumnsPerCheck == 0 : end > 0) check_interrupt();
        const Index width = std::min(kGroup, sides - side);
        std::fill_n(memory, width * block.stride, Lanes(0.0));
        block.reflect_back(
            {memory, width, block.stride, z, sides, {side, side + 1, side + 2, side + 3}});
        for (Index k = 0; k < width; ++k)
          take(side + k, end, count, reinterpret_cast<const C*>(memory + k * block.stride));
      }
    }
  }

  // Leaves the triangle of A alone.
  void drop_sides() {
    for (Index i = 1; i < pivots_; ++i) {
      for (Index j = 0; j < pivots_; ++j) r_[i * pivots_ + j] = r_[i * columns_ + j];
    }
    columns_ = pivots_;
  }
  void release_block() { block_ = {}; }

  Index pivots() const { return pivots_; }
  Index parts() const { return parts_; }
  // Row-major, `pivots` by `columns`. A zero column of A leaves a zero row.
  const C* data() const { return r_.data(); }
  const C& operator()(Index i, Index j) const { return r_[i * columns_ + j]; }
  // The triangle of A's first `size` columns.
  TriangleView view(Index size) const { return {r_.data(), size, columns_}; }
  // The sum of squares that A leaves of a column of B.
  const C& leftover(Index column) const { return r_[pivots_ * columns_ + column]; }

 private:
  static constexpr Index kGroup = kReflectedTogether, kColumnsPerCheck = 64, kLeastForPanels = 20;
  struct KeptBlock {
    Reflections<Lanes, C> reflections;
    Index rows;
  };

  static Index packs_of(Index rows) { return (rows + kRowsPerPack - 1) / kRowsPerPack; }
  // It is odd, so that columns fall in different cache sets.
  static Index stride_for(Index rows) { return packs_of(rows) | 1; }

  // With fewer pivots, too few columns come after a panel to repay its overlaps.
  bool has_panels() const { return kRowsPerPack > 1 && pivots_ >= kLeastForPanels; }
  void reserve_reflectors(Index blocks) {
    reflectors_.resize(blocks * pivots_);
    if (has_panels()) overlaps_.resize(blocks * pivots_ * Reflections<Lanes, C>::kPanel);
  }

  void add(Index rows, bool is_triangle, auto fill, const Strided& rows_of_a = {}) {
    if constexpr (std::is_same_v<C, double>) {
      if (by_eigen_) return add_by_eigen(rows, fill);
    }
    for (Index first = 0; first < rows; first += kBlockRows) {
      const Index count = std::min(kBlockRows, rows - first);
      const Reflections<Lanes, C> block = start_block(count, is_triangle ? first : 0);
      for (Index column = block.first_pivot, done = 0; column < columns_; done += kGroup) {
        if (done > 0 ? done % kColumnsPerCheck == 0 : first > 0) check_interrupt();
        // Columns of A stay, as the reflectors. Groups of B take turns in one place.
        const Index group = column, place = std::min(group, pivots_ + parts_ * kGroup);
        Lanes* const memory = block.vectors + place * block.stride;
        const bool is_transposed = rows_of_a && group + kGroup <= pivots_;
        if (is_transposed) {
          static_assert(kGroup == kTransposed);
          transpose_rows(rows_of_a.address(first, group), rows_of_a.stride[0], count,
                         doubles(memory), block.stride * kLanes);
        }
        Index width = 0;
        for (; width < kGroup && column < columns_; ++width, column = block.after(column)) {
          C* const to = reinterpret_cast<C*>(memory + width * parts_ * block.stride);
          if (!is_transposed) fill(column, first, count, to);
          for (Index row = count; row < block.packs * kRowsPerPack; ++row) to[row] = 0.0;
        }
        block.reduce_group(group, width, memory);
      }
    }
    if (parts_ == 2) write_twins();
  }

  Reflections<Lanes, C> start_block(Index rows, Index first_pivot) {
    Reflections<Lanes, C> block{.r = r_.data(),
                                .pivots = pivots_,
                                .columns = columns_,
                                .reflectors = reflectors_.data(),
                                .vectors = kept_vectors_.data(),
                                .packs = packs_of(rows),
                                .stride = stride_for(rows),
                                .parts = parts_,
                                .first_pivot = first_pivot,
                                .overlaps = has_panels() ? overlaps_.data() : nullptr};
    if (!keeps_q_) {
      block.vectors = block_.reserve((pivots_ + 2 * parts_ * kGroup) * block.stride);
      return block;
    }
    if (!kept_.empty()) {
      const Reflections<Lanes, C>& before = kept_.back().reflections;
      block.reflectors = before.reflectors + pivots_;
      if (has_panels()) block.overlaps = before.overlaps + pivots_ * before.kPanel;
      block.vectors = before.vectors + pivots_ * before.stride;
    }
    kept_.push_back({block, rows});
    return block;
  }

  // The odd columns of a real form's R.
  void write_twins() {
    for (Index i = 0; i < pivots_; i += 2) {
      C *const real = &r_[i * columns_], *const imag = real + columns_;
      for (Index j = i; j < pivots_; j += 2) {
        real[j + 1] = -imag[j];
        imag[j + 1] = real[j];
      }
    }
  }

  // Blocks grow with A, since each is factored together with all of R. Each column has room for its
  // part of that above it.
  void add_by_eigen(Index rows, auto fill) {
    const Index block = kBlockRows * (2 + pivots_ / 64);
    for (Index first = 0; first < rows; first += block) {
      if (first > 0) check_interrupt();
      const Index count = std::min(block, rows - first);
      const Index stride = (packs_for(pivots_) + packs_for(count)) * kLanes;
      Lanes* const memory = block_.reserve(std::max<Index>(1, columns_) * stride / kLanes);
      double* const entries = doubles(memory + packs_for(pivots_));
      for (Index column = 0; column < columns_; ++column)
        fill(column, first, count, entries + column * stride);
      reduce_by_eigen(entries - pivots_, count, stride);
    }
  }
  void reduce_by_eigen(double* entries, Index rows, Index stride);

  bool by_eigen_ = false, keeps_q_ = false;
  Index pivots_ = 0, columns_ = 0, parts_ = 1;
  std::vector<C> r_;  // with one more row, for the leftovers
  std::vector<BasicReflector<C>> reflectors_;
  std::vector<C> overlaps_;
  Buffer block_, kept_vectors_;
  std::vector<KeptBlock> kept_;
};

template <>
void BasicTriangle<double>::reduce_by_eigen(double* entries, Index rows, Index stride);

using Triangle = BasicTriangle<double>;

}  // namespace lw
