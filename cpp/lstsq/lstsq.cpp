#include "lstsq/lstsq.hpp"

#include <stdexcept>
#include <string>

#include "base/paths.hpp"
#include "lstsq/crossovers.hpp"

namespace lw {
namespace {

bool is_moderate(double size) { return size > 1 / kModerate && size < kModerate; }

// Whether the diagonal alone shows a singular value below the cutoff, as it does for most
// dependences.
bool shows_dependence(const TriangleView& r, double cutoff) {
  double least = kInfinity, most = 0;
  for (Index i = 0; i < r.size; ++i) {
    least = min(abs(r(i, i)), least);
    most = max(abs(r(i, i)), most);
  }
  return least <= cutoff * most;
}

}  // namespace

// Part of a column of the real [a b], weighted and scaled.
void LeastSquares::fill(Index column, Index first, Index count, double* to) const {
  const bool in_a = column < columns_;
  const Strided& matrix = in_a ? system_.a : system_.b;
  const Index j = in_a ? column >> (parts_ - 1) : column - columns_;
  if (parts_ == 1) {
    matrix.copy_column([=](Index i) { return first + i; }, count, j, 0, to);
  } else {
    const bool turned = in_a && column % 2 == 1;
    const auto row = [=](Index i) { return first / 2 + i; };
    matrix.copy_column(row, count / 2, j, turned, to, 2);
    matrix.copy_column(row, count / 2, j, !turned, to + 1, 2);
    for (Index i = 0; turned && i < count; i += 2) to[i] = -to[i];
  }
  if (!exponents_.empty()) {
    const int exponent = exponents_[in_a ? 0 : 1 + j];
    for (Index i = 0; i < count; ++i) to[i] = std::ldexp(to[i], -exponent);
  }
  for (Index i = 0; system_.root_weights && i < count; ++i) {
    const double root = read<double>(system_.root_weights.address((first + i) >> (parts_ - 1)));
    to[i] = root > 0 ? root * to[i] : 0;
  }
}

SlabbedQr::Shape LeastSquares::shape_with(Index sides, bool keeps_q) const {
  return {.rows = std::max(rows_, columns_),
          .pivots = std::min(rows_, columns_),
          .sides = sides,
          .parts = parts_,
          .method = keeps_q ? Method::kAuto : method_,
          .keeps_q = keeps_q,
          .nanoseconds = nanoseconds_to_solve(system_)};
}

// Of [a b], scaled if need be.
void LeastSquares::factor(bool keeps_q) {
  const SlabbedQr::Fill fill_column = [this](auto... part) { fill(part...); };
  const Strided& a = system_.a;
  const bool has_plain_rows =
      parts_ == 1 && !a.single && a.stride[1] == sizeof(double) && !system_.root_weights;
  qr_.factor(shape_with(system_.sides, keeps_q), threads_, fill_column,
             has_plain_rows ? a : Strided{});
  if (!is_well_scaled() && choose_scales())
    qr_.factor(shape_with(system_.sides, keeps_q), threads_, fill_column);
}

// Judged from the factor, which spares ordinary data a pass.
bool LeastSquares::is_well_scaled() const {
  const Triangle& triangle = qr_.triangle();
  double size = 0;
  for (Index i = 0; i < columns_; ++i) {
    for (Index j = i; j < columns_; ++j) size += abs(triangle(i, j));
  }
  bool moderate = is_moderate(size);
  for (Index j = columns_; j < columns_ + system_.sides; ++j) {
    size = std::sqrt(triangle.leftover(j));
    for (Index i = 0; i < columns_; ++i) size += abs(triangle(i, j));
    moderate = moderate && is_moderate(size);
  }
  return moderate;
}

// Returns whether any scaling is needed.
bool LeastSquares::choose_scales() {
  // The exponent of the largest weighted entry, found without forming it.
  const auto exponent_of = [&](const Strided& matrix, Index first, Index end) {
    int largest = std::numeric_limits<int>::min();
    for (Index i = 0; i < system_.rows; ++i) {
      if (i * (end - first) % 4096 < end - first) check_interrupt();
      const double root = system_.root_weights ? system_.root_weights(i) : 1;
      double most = 0, probe = 0;
      for (Index j = first; root > 0 && j < end; ++j) {
        for (Index part = 0; part < parts_; ++part) {
          most = std::max(most, abs(matrix(i, j, part)));
          probe += 0 * matrix(i, j, part);
        }
      }
      if (is_nan(probe)) {
        if (&matrix == &system_.a)
          throw std::domain_error("a must be finite, but holds NaN or infinity");
        return 0;
      }
      if (most > 0) largest = std::max(largest, std::ilogb(most) + std::ilogb(root));
    }
    return largest == std::numeric_limits<int>::min() || std::abs(largest) < 80 ? 0 : largest;
  };
  std::vector<int> exponents{exponent_of(system_.a, 0, system_.columns)};
  for (Index side = 0; side < system_.sides; ++side) {
    exponents.push_back(exponent_of(system_.b, side, side + 1));
  }
  if (std::all_of(exponents.begin(), exponents.end(), std::logical_not())) return false;
  exponents_ = exponents;
  return true;
}

Index LeastSquares::count_rank() const {
  // A complex system has each value twice, and the lesser decides.
  Index rank = 0;
  while (rank < Index(values_.size()) && values_[rank + parts_ - 1] > rcond_ * values_[0])
    rank += parts_;
  return rank;
}

// Returns false where the triangle, though its rank counts as full, is singular by rounding.
bool LeastSquares::substitute(const TriangleView& r, Index sides, const double* residuals) {
  const Index size = r.size;
  solve_triangular(r, sides, x_.data());
  if (size == 0 || values_.back() > 4 * size * kEpsilon * values_[0]) return true;
  for (Index i = 0; i < size; ++i) {
    if (!(abs(r(i, i)) > rcond_ * values_[0])) return false;
    for (Index side = 0; side < sides; ++side) {
      if (is_finite(residuals[side]) && !is_finite(x_[i * sides + side])) return false;
    }
  }
  return true;
}

Index LeastSquares::solve_square(const TriangleView& r, Index sides,
                                 const std::function<void()>& load, double* residuals) {
  const Index size = r.size;
  load();
  if (!system_.needs_values && size > 0 && has_clear_rank(r, squares_of_inverse(r))) {
    note_path<"rank from a bound">();
    solve_triangular(r, sides, x_.data());
    values_.assign(size, kNaN);
    return size;
  }
  values_.resize(size);
  const bool is_deficient = shows_dependence(r, rcond_);
  if (parts_ == 2 && method_ == Method::kAuto && !is_deficient &&
      golub_kahan_.compute_complex(r.entries, size, r.stride, rcond_, values_.data())) {
    note_path<"complex singular values">();
    if (count_rank() == size && count_doubtful(size) == 0 && substitute(r, sides, residuals))
      return size;
    load();
  }
  std::optional<Svd> svd;
  if (method_ == Method::kAuto) {
    golub_kahan_.compute(r.entries, size, r.stride, rcond_, is_deficient, values_.data());
  } else if (method_ == Method::kQr) {
    values_ = Svd(r.entries, size, r.stride, rcond_, Svd::kValues).values();
  }
  const auto decompose = [&] {
    values_ = svd.emplace(r.entries, size, r.stride, rcond_).values();
    measure_again(*svd);
  };
  if (method_ == Method::kSvd || count_doubtful(count_rank()) > 0) decompose();

  if (const Index rank = count_rank(); method_ != Method::kSvd) {
    if (rank == size && substitute(r, sides, residuals)) return rank;
    if (method_ == Method::kQr) {
      throw std::domain_error("method='qr' needs full rank, but a has rank " +
                              std::to_string(std::min(rank, size - 1) / parts_) + " of " +
                              std::to_string(size / parts_) +
                              "; use method='auto' for the minimum-norm solution");
    }
    if (rank == size) load();
    if (!svd && golub_kahan_.solve(rank, sides, x_.data(), residuals)) {
      note_path<"minimum norm without vectors">();
      return rank;
    }
  }
  // Near the cutoff two SVDs may disagree, so the one that solves also gives the rank.
  if (!svd) decompose();
  const Index rank = count_rank();
  svd->solve(rank, sides, x_.data(), residuals);
  return rank;
}

Index LeastSquares::solve_tall(double* residuals) {
  const Index sides = system_.sides;
  factor(false);
  const Triangle& triangle = qr_.triangle();
  for (Index side = 0; side < sides; ++side) residuals[side] = triangle.leftover(columns_ + side);
  const auto load = [this, sides] {
    for (Index i = 0; sides > 0 && i < columns_; ++i)
      std::copy_n(&qr_.triangle()(i, columns_), sides, x_.data() + i * sides);
  };
  return solve_square(triangle.view(columns_), sides, load, residuals);
}

void LeastSquares::write(const Solution& solution) const {
  const Index sides = system_.sides;
  const auto unscaled = [](double value, int exponent) {
    return exponent == 0 ? value : std::ldexp(value, exponent);
  };
  const int a_exponent = exponents_.empty() ? 0 : exponents_[0];
  const auto b_exponent = [&](Index side) { return exponents_.empty() ? 0 : exponents_[1 + side]; };
  // A side that is not finite leaves a residual that is not.
  const auto nan_mask = [&](Index side) { return 0 * solution.residuals[side]; };
  for (Index i = 0; i < system_.columns; ++i) {
    for (Index part = 0; part < parts_; ++part) {
      const double* const from = x_.data() + (i * parts_ + part) * sides;
      double* const to = solution.x + i * sides * parts_ + part;
      for (Index side = 0; side < sides; ++side)
        to[side * parts_] = unscaled(from[side], b_exponent(side) - a_exponent) + nan_mask(side);
    }
  }
  for (Index side = 0; side < sides; ++side) {
    const double residual = unscaled(solution.residuals[side], 2 * b_exponent(side));
    solution.residuals[side] = residual + nan_mask(side);
  }
  for (Index i = 0; i < std::min(system_.rows, system_.columns); ++i) {
    solution.singular_values[i] = unscaled(values_[i * parts_], a_exponent);
  }
}

void LeastSquares::start(const System& system, Threads threads) {
  system_ = system;
  threads_ = golub_kahan_.threads = threads;
  parts_ = system.parts();
  rows_ = system.rows * parts_;
  columns_ = system.columns * parts_;
  exponents_.clear();
}

Index LeastSquares::solve(const System& system, const Solution& solution, Threads threads) {
  start(system, threads);
  x_.assign(columns_ * system.sides, 0.0);
  const Index rank =
      rows_ >= columns_ ? solve_tall(solution.residuals) : solve_wide(solution.residuals);
  write(solution);
  return rank / parts_;
}

}  // namespace lw
