// Systems of one shape along the leading axes of some arrays. One matrix is a stack with no axes.
#pragma once

#include <vector>

#include "lstsq/lstsq.hpp"

namespace lw {

struct Stack {
  struct Axis {
    Index length;
    Index a_stride, b_stride, weights_stride;  // in bytes
  };

  System first;
  std::vector<Axis> axes;

  Index size() const;
};

// Each system's solution follows that of the one before, with the last axis fastest.
struct StackSolutions {
  Solution first;
  std::int32_t* ranks;

  Solution of(Index i, const System& shape) const {
    return {.x = first.x + i * shape.x_size(),
            .residuals = first.residuals + i * shape.sides,
            .singular_values = first.singular_values + i * shape.value_count()};
  }
};

// Likewise for pseudo-inverses.
struct StackInverses {
  InverseView first;
  std::int32_t* ranks;

  InverseView of(Index i, const System& shape) const {
    return {first.data + i * shape.rows * shape.columns * shape.parts(), first.row_step,
            first.column_step};
  }
};

void solve_stack(const Stack& stack, double rcond, Method method, const StackSolutions& solutions,
                 Threads threads);
// The matrices must not be wide.
void invert_stack(const Stack& stack, double rcond, const StackInverses& inverses, Threads threads);

// Rough cost, for choosing threads.
double nanoseconds_to_solve(const Stack& stack);

}  // namespace lw
