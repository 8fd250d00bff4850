// Golub and Kahan's (1965) reduction of a square matrix to a real bidiagonal with the same singular
// values, and the rotations that then find those.
#pragma once

#include <array>
#include <vector>

#include "base/parallel.hpp"
#include "linalg/products.hpp"
#include "linalg/reflector.hpp"

namespace lw {

// V is Lanes or Complex<Lanes>. R is a double where a pack holds neighbouring entries of one row,
// and Lanes where it holds one entry of several matrices.
template <class V, class R>
class Bidiagonalisation {
 public:
  using Entry = std::conditional_t<std::is_same_v<V, Lanes>, R, Complex<R>>;
  static constexpr Index kEntriesPerPack = kLanes / kLanesOf<R>;

  // Those of the matrix, and then of the scratch that must follow it.
  static Index rows_for(Index size) { return size + 2 + bands_for(size); }

  // The matrix is row-major, and padded with zeros to whole packs.
  Bidiagonalisation(V* matrix, Index size)
      : size_(size), packs_((size + kEntriesPerPack - 1) / kEntriesPerPack), matrix_(matrix) {}

  // Each step reflects from the left and then from the right. The reflectors' vectors stay in the
  // column and the row that they cleared, and keep(step, left, right) gets the rest of them.
  // Entries of the bidiagonal may be negative. The last of `above` is 0.
  void run(R* diagonal, R* above, auto keep, Threads threads = {}) {
    if (size_ == 0) return;
    sum_first_column();
    if (bands() == 1 || threads.count == 1) {
      for (Index k = 0; k < size_; ++k) {
        if (k % kStepsPerCheck == kStepsPerCheck - 1) check_interrupt();
        find_reflectors(k, diagonal[k], above[k], keep);
        for (Index band = 0; band < bands(); ++band) reflect_band(band);
      }
      return;
    }
    note_path<"bidiagonal on threads">();
    std::vector<Index> tasks;
    for (Index k = 0; k < size_; ++k) tasks.insert(tasks.end(), {1, bands()});
    parallel_stages(tasks, threads, [&]() -> StageWorker {
      return [&](int stage, Index band) {
        check_interrupt();
        const Index k = stage / 2;
        if (stage % 2 == 0) {
          find_reflectors(k, diagonal[k], above[k], keep);
        } else {
          reflect_band(band);
        }
      };
    });
  }

 private:
  static constexpr Index kStepsPerCheck = 16;
  // The rows of a matrix that is far beyond one core's caches go in *bands*, which threads share.
  static constexpr Index kLeastForBands = 640, kMostBands = kEntriesPerPack > 1 ? 4 : 1;
  static constexpr bool kIsReal = std::is_same_v<V, Lanes>;
  static constexpr int kRowsTogether = kIsReal && kEntriesPerPack > 1 ? 3 : 1;

  // Both reflections of step k. Each row takes `sums` times its entry in column k, and then some of
  // `v`.
  struct Step {
    Index k;
    Entry overlap;  // the product of those two
    R scale;        // of the right one
  };

  static Index bands_for(Index size) { return size < kLeastForBands ? 1 : kMostBands; }
  Index bands() const { return bands_for(size_); }
  static V zero() { return V{Lanes(0.0)}; }
  V* row(Index i) const { return matrix_ + i * packs_; }

  V* sums() const { return row(size_); }
  V* v() const { return row(size_ + 1); }
  // Each band's part of what the next left reflection needs: its rows times their entries in the
  // next column, and in `squares_` those entries' squares.
  V* sums_of(Index band) const { return row(size_ + 2 + band); }

  // part(pack) gives each real part of a V in turn.
  static Entry to_entry(const V& pack, auto part) {
    if constexpr (kIsReal) {
      return part(pack);
    } else {
      return {part(pack.real), part(pack.imag)};
    }
  }
  static Entry entry_of(const V& pack, Index column) {
    return to_entry(pack, [&](LanesRef part) -> R {
      if constexpr (kEntriesPerPack == 1) {
        return part;
      } else {
        return part[column % kLanes];
      }
    });
  }
  static Entry total_of(const V& pack) {
    return to_entry(pack, [](LanesRef part) { return across<R>(part); });
  }
  Entry entry(Index i, Index j) const { return entry_of(row(i)[j / kEntriesPerPack], j); }

  // The column of each lane of a pack.
  static Lanes columns_of(Index pack) {
    if constexpr (kEntriesPerPack == 1) return double(pack);
    return Lanes::build([](int lane) { return double(lane); }) + double(pack * kLanes);
  }

  void sum_first_column() {
    std::fill_n(sums_of(0), bands() * packs_, zero());
    squares_.fill(R(0.0));
    V* const totals = sums_of(0);
    for (Index i = 1; i < size_; ++i) {
      const Entry below = conjugate(entry(i, 0));
      squares_[0] = add_square(below, squares_[0]);
      for (Index p = 0; p < packs_; ++p) totals[p] = fma(below, row(i)[p], totals[p]);
    }
  }

  [[gnu::flatten]] void find_reflectors(Index k, R& diagonal, R& above, auto keep) {
    const Index first = (k + 1) / kEntriesPerPack;
    std::copy(sums_of(0) + first, sums_of(0) + packs_, sums() + first);
    R squares = squares_[0];
    for (Index band = 1; band < bands(); ++band) {
      squares += squares_[band];
      for (Index p = first; p < packs_; ++p) sums()[p] = sums()[p] + sums_of(band)[p];
    }
    const auto left = BasicReflector<Entry>::onto(entry(k, k), squares, diagonal);
    step_.k = k;
    above = 0.0;
    if (k + 1 == size_) return keep(k, left, BasicReflector<Entry>{});
    const auto right = reflect_top_row(k, left, sums(), v(), above);
    keep(k, left, right);
    V overlap = zero();
    for (Index p = first; p < packs_; ++p) overlap = fma(conjugate(v()[p]), sums()[p], overlap);
    step_ = {k, total_of(overlap), right.scale};
  }

  [[gnu::flatten]] void reflect_band(Index band) {
    const Step step = step_;
    if (step.k + 1 == size_) return;
    V* const next_sums = sums_of(band);
    std::fill(next_sums + (step.k + 1) / kEntriesPerPack, next_sums + packs_, zero());
    R squares = 0.0;
    // The next step's sums are of the rows below its own.
    if (band == 0) reflect_rows<1, false>(step, step.k + 1, next_sums, squares);
    const Index top = step.k + 2, rows = size_ - top;
    const Index begin = bands() == 1 ? 0 : rows * band / kMostBands;
    const Index end = bands() == 1 ? rows : rows * (band + 1) / kMostBands;
    in_groups<kRowsTogether>(end - begin, [&]<int Count>(Index skipped) {
      reflect_rows<Count, true>(step, top + begin + skipped, next_sums, squares);
    });
    squares_[band] = squares;
  }

  // Completes the `sums` of the left reflection, and applies that to row k. Then it finds the right
  // one, and writes its vector.
  BasicReflector<Entry> reflect_top_row(Index k, const BasicReflector<Entry>& left, V* sums, V* v,
                                        R& above) const {
    const Index first = (k + 1) / kEntriesPerPack;
    const Lanes columns = columns_of(first);
    V* const top = row(k);
    Lanes squares = 0.0;
    for (Index p = first; p < packs_; ++p) {
      const V whole = fma(conjugate(left.head), top[p], sums[p]) * left.scale;
      sums[p] = p == first ? only(columns > double(k), whole) : whole;
      top[p] = fma(left.head, sums[p], top[p]);
      v[p] = p == first ? only(columns > double(k + 1), top[p]) : top[p];
      squares = add_square(v[p], squares);
    }
    const auto right = BasicReflector<Entry>::onto(entry(k, k + 1), across<R>(squares), above);
    const V at_head{only(columns == double(k + 1), Lanes(1.0))};
    v[first] = fma(right.head, at_head, v[first]);
    return right;
  }

  // Applies a step to some rows from `i` on. In the same pass it `kAdds` them to what the next left
  // reflection needs.
  template <int Count, bool kAdds>
  void reflect_rows(const Step& step, Index i, V* next_sums, R& squares) const {
    const Index first = (step.k + 1) / kEntriesPerPack, end = packs_;
    const V *const sums = this->sums(), *const v = this->v();
    V* rows[Count];
    V dots[Count];
    repeat<Count>([&](int c) {
      rows[c] = row(i + c);
      dots[c] = zero();
    });
    for (Index p = first; p < end; ++p)
      repeat<Count>([&](int c) { dots[c] = fma(conjugate(v[p]), rows[c][p], dots[c]); });

    Entry of_sums[Count], of_v[Count], in_next[Count];
    const auto reflected = [&](int c, Index p) {
      return fma(of_v[c], v[p], fma(of_sums[c], sums[p], rows[c][p]));
    };
    repeat<Count>([&](int c) {
      of_sums[c] = entry(i + c, step.k);
      of_v[c] = fma(of_sums[c], step.overlap, total_of(dots[c])) * step.scale;
      in_next[c] = conjugate(entry_of(reflected(c, first), step.k + 1));
      if (kAdds) squares = add_square(in_next[c], squares);
    });
    for (Index p = first; p < end; ++p) {
      V next_sum = next_sums[p], results[Count];
      repeat<Count>([&](int c) {
        results[c] = reflected(c, p);
        next_sum = fma(in_next[c], results[c], next_sum);
      });
      repeat<Count>([&](int c) { rows[c][p] = results[c]; });
      if (kAdds) next_sums[p] = next_sum;
    }
  }

  Index size_, packs_;
  V* matrix_;
  Step step_{};
  std::array<R, kMostBands> squares_{};
};

// The rotation that turns (a, b) into (norm, 0). R is a double or Lanes.
template <class R>
struct Givens {
  R c, s, norm;

  Givens(const R& a, const R& b) {
    const R squares = fma(a, a, b * b), root = sqrt(squares), reciprocal = 1.0 / root;
    const MaskOf<R> has_vanished = squares < kVanished;
    c = select(has_vanished, R(1.0), a * reciprocal);
    s = unless(has_vanished, b * reciprocal);
    norm = select(has_vanished, a, root);
  }
};

// The singular values of [[f, g], [0, h]], the larger first.
template <class R>
std::pair<R, R> two_by_two(const R& f, const R& g, const R& h) {
  const R larger = 0.5 * (sqrt(fma(f + h, f + h, g * g)) + sqrt(fma(f - h, f - h, g * g)));
  return {larger, only(larger > 0.0, abs(f * h) / larger)};
}

// Whether the entry above the diagonal in row i counts as zero. A `floor` does in any case.
template <class R>
MaskOf<R> splits(const R* d, const R* e, Index i, const R& floor) {
  return !(abs(e[i]) > fma(R(kEpsilon / 2), abs(d[i]) + abs(d[i + 1]), floor));
}

// One step of an implicit QR sweep on the diagonal `d` and the entries `e` above it. It chases the
// bulge `g`, which lies beside `f`, past row i, and leaves the two for the next step.
// Returns the rotations from the right and from the left.
template <class R>
std::pair<Givens<R>, Givens<R>> chase_bulge(R* d, R* e, Index i, R& f, R& g) {
  const Givens<R> right(f, g);
  const R upper = fnma(right.s, d[i], right.c * e[i]), lower = right.c * d[i + 1];
  const Givens<R> left(fma(right.c, d[i], right.s * e[i]), right.s * d[i + 1]);
  d[i] = left.norm;
  f = fma(left.c, upper, left.s * lower);
  d[i + 1] = fnma(left.s, upper, left.c * lower);
  g = left.s * e[i + 1];
  e[i + 1] *= left.c;
  return {right, left};
}

}  // namespace lw
