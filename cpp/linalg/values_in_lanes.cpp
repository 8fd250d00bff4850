#include "linalg/values_in_lanes.hpp"

#include "linalg/bidiagonal.hpp"
#include "linalg/jacobi.hpp"

namespace lw {

template <class V>
void ValuesInLanes::reduce(const BasicTriangle<Lanes>& triangle) {
  using Reduction = Bidiagonalisation<V, Lanes>;
  constexpr Index kParts = std::is_same_v<V, Lanes> ? 1 : 2;
  Lanes* const parts = matrix_.reserve(Reduction::rows_for(size_) * size_ * kParts);
  for (Index i = 0; i < size_; ++i) {
    for (Index j = 0; j < size_; ++j) {
      for (Index part = 0; part < kParts; ++part)
        parts[(i * size_ + j) * kParts + part] = triangle(i * kParts + part, j * kParts);
    }
  }
  Lanes* const d = bidiagonal_.data();
  Reduction(reinterpret_cast<V*>(parts), size_).run(d, d + size_, [](const auto&...) {});
}

// Lanes split at different rows. So each sweep starts at the top, and starts again after a split.
[[gnu::flatten]] void ValuesInLanes::sweep(Index last, Mask moves, LanesRef floor) {
  Lanes *const d = bidiagonal_.data(), *const e = d + size_, *const before = e + size_;
  std::copy_n(d, last + 1, before);
  std::copy_n(e, last + 1, before + size_);
  for (Index i = 0; i < last; ++i) e[i] = unless(splits(d, e, i, floor), e[i]);
  const Lanes shift = two_by_two(d[last - 1], e[last - 1], d[last]).second;
  Lanes f = 0.0, g = 0.0;
  Mask starts = !Mask{};
  for (Index i = 0; i < last; ++i) {
    if (any(starts)) {
      f = select(starts, (abs(d[i]) - shift) * (abs(d[i]) + shift), f);
      g = select(starts, d[i] * e[i], g);
    }
    const Mask next_starts = e[i] == 0.0;
    const Lanes norm = chase_bulge(d, e, i, f, g).first.norm;
    if (i > 0) e[i - 1] = unless(starts, norm);
    starts = next_starts;
  }
  e[last - 1] = f;
  for (Index i = 0; i <= last; ++i) {
    d[i] = select(moves, d[i], before[i]);
    e[i] = select(moves, e[i], before[size_ + i]);
  }
}

void ValuesInLanes::by_jacobi(const BasicTriangle<Lanes>& triangle, Mask live) {
  Lanes rows[kLargestForJacobi * kLargestForJacobi];
  for (Index i = 0; i < size_; ++i) std::copy_n(&triangle(i, 0), size_, rows + i * size_);
  Lanes* const values = bidiagonal_.data();
  orthogonalise(rows, int(size_), live, values);
  for (Index i = 0; i < size_; ++i) values[i] = sqrt(values[i]);
}

Mask ValuesInLanes::by_sweeps(const BasicTriangle<Lanes>& triangle, Mask live) {
  Lanes *const d = bidiagonal_.data(), *const e = d + size_;
  if (triangle.parts() == 1) {
    reduce<Lanes>(triangle);
  } else {
    reduce<Complex<Lanes>>(triangle);
  }
  Lanes norm = 0.0, least = kInfinity;
  for (Index i = 0; i < size_; ++i) {
    norm = max(max(abs(d[i]), abs(e[i])), norm);
    least = min(abs(d[i]), least);
  }
  const Lanes floor = (kEpsilon / 2) * norm;
  live = live && least > floor;  // the least singular value is no larger

  constexpr int kMostSweeps = 16;  // for one value, which usually takes two or three
  for (Index last = size_ - 1; last > 1; --last) {
    for (int sweeps = 0;; ++sweeps) {
      const Mask moves = live && !splits(d, e, last - 1, floor);
      if (!any(moves)) break;
      if (sweeps == kMostSweeps) {
        live = live && !moves;
        break;
      }
      sweep(last, moves, floor);
    }
  }
  if (size_ > 1) std::tie(d[0], d[1]) = two_by_two(d[0], e[0], d[1]);
  return live;
}

Mask ValuesInLanes::compute(const BasicTriangle<Lanes>& triangle, Mask live) {
  size_ = triangle.pivots() / triangle.parts();
  Lanes* const d = bidiagonal_.reserve(4 * size_);
  if (triangle.parts() == 1 && size_ <= kLargestForJacobi) {
    by_jacobi(triangle, live);
  } else {
    live = by_sweeps(triangle, live);
  }
  for (Index end = 0; end < size_; ++end) {
    d[end] = abs(d[end]);
    for (Index j = end; j > 0; --j) {
      const Lanes less = min(d[j - 1], d[j]);
      d[j - 1] = max(d[j - 1], d[j]);
      d[j] = less;
    }
  }
  return live;
}

}  // namespace lw
