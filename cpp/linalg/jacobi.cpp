#include "linalg/jacobi.hpp"

#include "base/tolerances.hpp"

namespace lw {
namespace {

constexpr int kMostSweeps = 40;

// Below this, the squared product of two columns is rounding, or too near underflow.
Lanes noise(const Lanes& squares, const Lanes& other_squares) {
  return fma(4 * kEpsilon * kEpsilon * squares, other_squares, Lanes(kVanished));
}

template <int size>
[[gnu::flatten]] void sweep_until_done(Lanes* matrix, Mask live, Lanes* squares) {
  const auto dot = [&](int p, int q) {
    Lanes total = matrix[p * size] * matrix[q * size];
    for (int i = 1; i < size; ++i) total = fma(matrix[p * size + i], matrix[q * size + i], total);
    return total;
  };
  for (int j = 0; j < size; ++j) squares[j] = dot(j, j);
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    // What is left between two columns moves their squares by its own square over their gap.
    Mask matters{};
    for (int q = 1; q < size; ++q) {
      for (int p = 0; p < q; ++p) {
        const Lanes product = dot(p, q), less = min(squares[p], squares[q]);
        const Lanes room = kEpsilon * less * abs(squares[p] - squares[q]);
        matters = matters || product * product > room + noise(squares[p], squares[q]);
      }
    }
    live = live && matters;
    if (!any(live)) return;
    // The pairs of a round have no column in common, so none waits for another.
    for (int round = 0; round < size; ++round) {
      for (int p = 0; p < size; ++p) {
        const int q = (round + size - p) % size;
        if (q <= p) continue;
        const Lanes product = dot(p, q), half_gap = 0.5 * (squares[q] - squares[p]);
        const Lanes crossed = product * product;
        const Mask turns = live && crossed > noise(squares[p], squares[q]);
        // Any tangent of the half angle gives a true rotation with one division and no root. This
        // one, product / run, is within 4% of the best, and tends to it as the angle shrinks.
        const Lanes size_of_product = abs(product), size_of_gap = abs(half_gap);
        const Lanes run = max(fma(Lanes(4.0), size_of_gap, 0.6 * size_of_product),
                              fma(Lanes(2.6), size_of_gap, 2.35 * size_of_product));
        const Lanes scale = only(turns, 2.0 / fma(run, run, crossed));
        const Lanes cosine = fnma(crossed, scale, Lanes(1.0));
        const Lanes sine = select(half_gap < 0.0, -product, product) * run * scale;
        Lanes first = 0.0, second = 0.0;
        for (int i = 0; i < size; ++i) {
          const Lanes one = matrix[p * size + i], other = matrix[q * size + i];
          const Lanes a = matrix[p * size + i] = fnma(sine, other, cosine * one);
          const Lanes b = matrix[q * size + i] = fma(sine, one, cosine * other);
          first = fma(a, a, first), second = fma(b, b, second);
        }
        squares[p] = first, squares[q] = second;
      }
    }
  }
}

template <int Fixed = kLargestForJacobi>
void by_size(Lanes* matrix, int size, Mask live, Lanes* squares) {
  if constexpr (Fixed > 1) {
    if (size != Fixed) return by_size<Fixed - 1>(matrix, size, live, squares);
  }
  sweep_until_done<Fixed>(matrix, live, squares);
}

}  // namespace

void orthogonalise(Lanes* matrix, int size, Mask live, Lanes* squares) {
  by_size(matrix, size, live, squares);
}

}  // namespace lw
