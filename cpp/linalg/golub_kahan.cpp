#include "linalg/golub_kahan.hpp"

#include <bit>
#include <functional>
#include <tuple>

#include "base/parallel.hpp"
#include "linalg/bidiagonal.hpp"
#include "linalg/svd.hpp"

namespace lw {
namespace {

// Longer ones check for Ctrl-C.
constexpr Index kLongSweep = 512;

using Steps = std::vector<GolubKahan::Step>;

void shifted_sweep(double* d, double* e, Index first, Index last, Steps* steps) {
  const double shift = two_by_two(d[last - 1], e[last - 1], d[last]).second;
  double f = (abs(d[first]) - shift) * (std::copysign(1.0, d[first]) + shift / d[first]);
  double g = e[first];
  for (Index i = first; i < last; ++i) {
    const auto [right, left] = chase_bulge(d, e, i, f, g);
    if (i > first) e[i - 1] = right.norm;
    if (steps) steps->push_back({i, right.c, right.s, left.c, left.s});
  }
  e[last - 1] = f;
}

// Demmel and Kahan's sweep, which needs no division by d and moves a zero to the bottom.
void unshifted_sweep(double* d, double* e, Index first, Index last, Steps* steps) {
  double c = 1, left_c = 1, left_s = 0;
  for (Index i = first; i < last; ++i) {
    const Givens right(d[i] * c, e[i]);
    if (i > first) e[i - 1] = left_s * right.norm;
    const Givens left(left_c * right.norm, d[i + 1] * right.s);
    if (steps) steps->push_back({i, right.c, right.s, left.c, left.s});
    d[i] = left.norm;
    c = right.c;
    left_c = left.c;
    left_s = left.s;
  }
  e[last - 1] = d[last] * c * left_s;
  d[last] *= c * left_c;
}

// Leaves the singular values, signed and unsorted, in d. Returns whether it converged.
bool diagonalise(double* d, double* e, Index size, double cutoff, Steps* steps) {
  double norm = 0;
  for (Index i = 0; i < size; ++i) norm = std::max({norm, abs(d[i]), abs(e[i])});
  const double floor = std::clamp(cutoff / 16, 1e-70, kEpsilon / 2) * norm;
  Index sweeps_left = 50 * size;
  for (Index last = size - 1; last > 0;) {
    Index first = last;
    double least = abs(d[last]), most = least;
    for (; first > 0 && !splits(d, e, first - 1, floor); --first) {
      least = std::min(least, abs(d[first - 1]));
      most = std::max({most, abs(d[first - 1]), abs(e[first - 1])});
    }
    if (first > 0) e[first - 1] = 0;
    if (first == last || (first + 1 == last && !steps)) {
      if (first < last) std::tie(d[first], d[last]) = two_by_two(d[first], e[first], d[last]);
      last = first - 1;
    } else if (sweeps_left-- == 0) {
      return false;
    } else {
      if (last - first > kLongSweep) check_interrupt();
      (least > 1e-14 * most ? shifted_sweep : unshifted_sweep)(d, e, first, last, steps);
    }
  }
  return true;
}

void rotate(double c, double s, double* upper, Index count) {
  double* const lower = upper + count;
  for (Index j = 0; j < count; ++j) {
    const double a = upper[j], b = lower[j];
    upper[j] = fma(c, a, s * b);
    lower[j] = fnma(s, a, c * b);
  }
}

// Of `size` entries that lie `step` apart, padded with zeros.
Lanes pack_of(const double* entries, Index step, Index size, Index pack) {
  return Lanes::build([=](int lane) {
    const Index j = pack * kLanes + lane;
    return j < size ? entries[j * step] : 0.0;
  });
}

}  // namespace

template <class V>
void GolubKahan::reduce_as(Index size, auto pack_at) {
  using Reduction = Bidiagonalisation<V, double>;
  can_solve_ = false;
  size_ = size;
  packs_ = packs_for(size);
  // After the matrix: the bidiagonal in two rows, the reflectors in four, and a copy of the first
  // two.
  const Index of_matrix = Reduction::rows_for(size) * packs_ * Index{sizeof(V) / sizeof(Lanes)};
  V* const rows = reinterpret_cast<V*>(work_.reserve(of_matrix + 8 * packs_));
  results_ = doubles(work_.data() + of_matrix);
  for (Index i = 0; i < size; ++i) {
    for (Index p = 0; p < packs_; ++p) rows[i * packs_ + p] = pack_at(i, p);
  }
  const auto keep = [&](Index k, const auto& of_column, const auto& of_row) {
    if constexpr (std::is_same_v<V, Lanes>) {
      left()[k] = of_column;
      right()[k] = of_row;
    }
  };
  Reduction(rows, size).run(diagonal(), above(), keep, threads);
}

void GolubKahan::reduce(const double* matrix, Index size, Index stride) {
  reduce_as<Lanes>(
      size, [=](Index i, Index pack) { return pack_of(matrix + i * stride, 1, size, pack); });
}

// By Sturm's sequence of the tridiagonal whose eigenvalues are plus and minus the singular values.
Index GolubKahan::count_at_least(double least) const {
  Index negative = 1;
  double pivot = -least;
  for (Index i = 0; i + 1 < 2 * size_; ++i) {
    const double entry = i % 2 ? above()[i / 2] : diagonal()[i / 2];
    pivot = -least - entry * entry / (pivot == 0 ? -kVanished : pivot);
    negative += pivot <= 0;
  }
  return 2 * size_ - negative;
}

// Positive doubles are in the order of their bits.
double GolubKahan::value(Index place) const {
  std::uint64_t low = 0, high = std::bit_cast<std::uint64_t>(1e100);
  while (high - low > 1) {
    const std::uint64_t middle = low + (high - low) / 2;
    (count_at_least(std::bit_cast<double>(middle)) > place ? low : high) = middle;
  }
  return std::bit_cast<double>(high);
}

void GolubKahan::compute(const double* matrix, Index size, Index stride, double cutoff,
                         bool keeps_steps, double* values) {
  reduce(matrix, size, stride);
  if (size == 0) return;
  cutoff_ = cutoff;
  has_steps_ = keeps_steps;
  can_solve_ = sweep(keeps_steps);
  if (!can_solve_)
    std::copy_n(Svd(matrix, size, stride, cutoff, Svd::kValues).values().begin(), size, swept());
  for (Index i = 0; i < size; ++i) values[i] = abs(swept()[i]);
  std::sort(values, values + size, std::greater());
}

// On a copy of the bidiagonal. Returns whether it converged.
bool GolubKahan::sweep(bool keeps_steps) {
  std::copy_n(diagonal(), 2 * packs_ * kLanes, swept());
  steps_.clear();
  if (keeps_steps) steps_.reserve(size_ * size_ * 3 / 2);
  return diagonalise(swept(), swept() + packs_ * kLanes, size_, cutoff_,
                     keeps_steps ? &steps_ : nullptr);
}

bool GolubKahan::compute_complex(const double* matrix, Index size, Index stride, double cutoff,
                                 double* values) {
  const Index half = size / 2;
  reduce_as<Complex<Lanes>>(half, [=](Index i, Index pack) {
    const double* const real = matrix + 2 * i * stride;
    return Complex<Lanes>{pack_of(real, 2, half, pack), pack_of(real + stride, 2, half, pack)};
  });
  if (!diagonalise(diagonal(), above(), half, cutoff, nullptr)) return false;
  for (Index i = 0; i < size; ++i) values[i] = abs(diagonal()[i / 2]);
  std::sort(values, values + size, std::greater());
  return true;
}

bool GolubKahan::solve(Index rank, Index sides, double* x, double* residuals) {
  if (can_solve_ && !std::exchange(has_steps_, true)) can_solve_ = sweep(true);
  if (!can_solve_) return false;
  std::vector<double> sizes(size_);
  for (Index i = 0; i < size_; ++i) sizes[i] = abs(swept()[i]);
  std::ranges::sort(sizes, std::greater());
  // Sweeps that were made again may have rounded a value that counted to zero.
  const double least = rank > 0 ? max(sizes[rank - 1], cutoff_ / 2 * sizes[0]) : kInfinity;
  // So many stay in the caches through all of the steps.
  constexpr Index kSidesAtOnce = 48;
  if (sides <= kSidesAtOnce) {
    solve_sides(least, sides, x, residuals);
    return true;
  }
  const double nanoseconds = double(size_) * double(size_) * double(sides);
  parallel_for(
      (sides + kSidesAtOnce - 1) / kSidesAtOnce, threads.for_work(nanoseconds), [&]() -> Worker {
        return [&, memory = std::make_shared<Buffer>()](Index task) {
          const Index first = task * kSidesAtOnce, count = std::min(kSidesAtOnce, sides - first);
          double* const some = doubles(memory->reserve(packs_for(size_ * count)));
          for (Index i = 0; i < size_; ++i)
            std::copy_n(x + i * sides + first, count, some + i * count);
          solve_sides(least, count, some, residuals + first);
          for (Index i = 0; i < size_; ++i)
            std::copy_n(some + i * count, count, x + i * sides + first);
        };
      });
  return true;
}

// From the singular values of at least `least`.
void GolubKahan::solve_sides(double least, Index sides, double* x, double* residuals) const {
  std::vector<double> sums(sides);
  const auto reflect = [&](const Reflector& reflector, Index first, auto later_entry) {
    const auto v = [&](Index i) { return i == first ? reflector.head : later_entry(i); };
    std::fill(sums.begin(), sums.end(), 0.0);
    for (Index i = first; i < size_; ++i) {
      const double factor = v(i) * reflector.scale;
      for (Index j = 0; j < sides; ++j) sums[j] = fma(factor, x[i * sides + j], sums[j]);
    }
    for (Index i = first; i < size_; ++i) {
      const double factor = v(i);
      for (Index j = 0; j < sides; ++j) x[i * sides + j] = fma(factor, sums[j], x[i * sides + j]);
    }
  };

  for (Index k = 0; k < size_; ++k) reflect(left()[k], k, [&](Index i) { return entry(i, k); });
  for (const Step& step : steps_) rotate(step.left_c, step.left_s, x + step.at * sides, sides);
  for (Index i = 0; i < size_; ++i) {
    const bool counts = abs(swept()[i]) >= least;
    for (Index j = 0; j < sides; ++j) {
      double& along = x[i * sides + j];
      if (!counts) residuals[j] += along * along;
      along = counts ? along / swept()[i] : 0;
    }
  }
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    rotate(step->right_c, -step->right_s, x + step->at * sides, sides);
  }
  for (Index k = size_ - 2; k >= 0; --k) {
    reflect(right()[k], k + 1, [&](Index j) { return entry(k, j); });
  }
}

}  // namespace lw
