#include "lstsq/in_lanes.hpp"

#include "linalg/products.hpp"

namespace lw {
namespace {

// Of a sum of squares: whether nothing that matters overflowed or underflowed in it.
Mask are_moderate(LanesRef squares) {
  return squares > 1 / (kModerate * kModerate) && squares < kModerate * kModerate;
}

// Reads one of the matrices of each system.
class Gatherer {
 public:
  Gatherer(const LeastSquaresInLanes::Systems& systems, Strided System::* matrix)
      : layout_(systems[0].*matrix) {
    for (int lane = 0; lane < kLanes; ++lane) starts_[lane] = (systems[lane].*matrix).data;
    // Most often, the next systems follow these in memory.
    ahead_ = reinterpret_cast<std::uintptr_t>(starts_[kLanes - 1]) + (starts_[1] - starts_[0]);
  }

  // Writes `count` entries of a column from row `first` on, each with its `parts` side by side.
  void copy(Index column, Index first, Index count, Index parts, Lanes* to) {
    const std::array<const char*, kLanes> starts = starts_;  // a copy, which no store can change
    const Index row_step = layout_.stride[0];
    std::uintptr_t ahead = ahead_;
    layout_.with_type([&]<class Stored>(Stored) {
      for (Index part = 0; part < parts; ++part) {
        Index offset = first * row_step + column * layout_.stride[1] + part * layout_.stride[2];
        for (Index i = 0; i < count; ++i, offset += row_step) {
          ahead += kLanes * sizeof(Stored);
          __builtin_prefetch(std::bit_cast<const char*>(ahead), 0, 2);
          to[i * parts + part] =
              Lanes::build([&](int lane) { return read<Stored>(starts[lane] + offset); });
        }
      }
    });
    ahead_ = ahead;
  }

 private:
  Strided layout_;
  std::array<const char*, kLanes> starts_{};
  std::uintptr_t ahead_;
};

}  // namespace

void LeastSquaresInLanes::factor(const Systems& systems, bool keeps_q) {
  const System& shape = systems[0];
  const Index parts = shape.parts(), pivots = shape.columns * parts;
  Lanes* const roots = shape.root_weights ? roots_.reserve(shape.rows) : nullptr;
  if (roots) Gatherer(systems, &System::root_weights).copy(0, 0, shape.rows, 1, roots);
  Gatherer a(systems, &System::a), b(systems, &System::b);
  triangle_.reset(pivots, pivots + shape.sides, Method::kAuto, parts);
  if (keeps_q) triangle_.keep_q(shape.rows * parts);
  const Index shift = parts - 1;  // which divides by the parts
  triangle_.add_rows(shape.rows * parts, [&](Index column, Index first, Index count, Lanes* to) {
    if (column < pivots) {
      a.copy(column >> shift, first >> shift, count >> shift, parts, to);
    } else {
      b.copy(column - pivots, first >> shift, count >> shift, parts, to);
    }
    for (Index i = 0; roots && i < count; ++i) {
      const Lanes root = roots[(first + i) >> shift];
      to[i] = only(root > 0.0, root * to[i]);
    }
  });
}

Lanes LeastSquaresInLanes::squares_of_triangle() const {
  Lanes squares = 0.0;
  for (Index i = 0, size = triangle_.pivots(); i < size; ++i)
    squares += dot<Lanes>(&triangle_(i, i), &triangle_(i, i), size - i);
  return squares;
}

// Finds the triangle's inverse, and returns the lanes where that shows a full rank.
Mask LeastSquaresInLanes::inverts_clearly(const System& shape) {
  const Index size = triangle_.pivots();
  inverse_.assign(size * size, Lanes(0.0));
  invert_upper([this](Index i, Index j) { return triangle_(i, j); }, size, inverse_.data());
  const Lanes squares = squares_of_triangle();
  const Lanes of_inverse = dot<Lanes>(inverse_.data(), inverse_.data(), size * size);
  // A sum runs along all rows of a lane, where one matrix alone spreads it over them all.
  const double rounding = rounding_of_factor(shape.rows * shape.parts() * kLanes, Method::kAuto);
  return are_moderate(squares) && has_clear_rank(squares, of_inverse, rcond_, rounding);
}

Mask LeastSquaresInLanes::solve(const Systems& systems,
                                const std::array<Solution, kLanes>& solutions) {
  factor(systems, false);
  const System& shape = systems[0];
  const Index size = triangle_.pivots(), sides = shape.sides, parts = shape.parts();
  Mask is_solved = values_.compute(triangle_, are_moderate(squares_of_triangle()));
  const Lanes* const values = values_.values();
  const double rounding = rounding_of_factor(shape.rows * parts * kLanes, Method::kAuto);
  const double least = 2 * std::max({rcond_, rounding, 4 * double(size) * kEpsilon});
  is_solved = is_solved && values[shape.columns - 1] > least * values[0];

  x_.resize(size);
  for (Index side = 0; side < sides; ++side) {
    for (Index i = 0; i < size; ++i) x_[i] = triangle_(i, size + side);
    const Lanes residual = triangle_.leftover(size + side);
    is_solved = is_solved && are_moderate(residual + dot<Lanes>(x_.data(), x_.data(), size));
    back_substitute([this](Index i, Index j) { return triangle_(i, j); }, size, 1, x_.data(), 1);
    for (int lane = 0; lane < kLanes; ++lane) {
      solutions[lane].residuals[side] = residual[lane];
      for (Index part = 0; part < parts; ++part) {
        double* const to = solutions[lane].x + side * parts + part;
        for (Index j = 0; j < shape.columns; ++j)
          to[j * sides * parts] = x_[j * parts + part][lane];
      }
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    for (Index j = 0; j < shape.columns; ++j) solutions[lane].singular_values[j] = values[j][lane];
  }
  return is_solved;
}

// As in pseudo_inverse.cpp.
Mask LeastSquaresInLanes::solve(const Systems& systems,
                                const std::array<InverseView, kLanes>& inverses) {
  factor(systems, true);
  const System& shape = systems[0];
  const Mask is_clear = inverts_clearly(shape);
  if (!any(is_clear)) return is_clear;
  const Index size = triangle_.pivots(), sides = shape.columns, parts = shape.parts();
  x_.resize(size * sides);
  for (Index side = 0; side < sides; ++side) {
    for (Index i = 0; i < size; ++i) x_[i * sides + side] = inverse_[side * parts * size + i];
  }
  const auto take = [&](Index side, Index first, Index count, const Lanes* from) {
    for (int lane = 0; lane < kLanes; ++lane)
      inverses[lane].write(side, first, count, parts, [=](Index i) { return from[i][lane]; });
  };
  triangle_.multiply_by_q(shape.rows * parts, sides, x_.data(), take);
  return is_clear;
}

}  // namespace lw
