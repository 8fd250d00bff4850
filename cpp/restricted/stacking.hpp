// A ridge and constraints as more rows under a design.
//
// For a ridge those rows are the penalty. A constraint's row has no residual where the constraint
// holds, so it moves no constrained fit. But it gives the factor the rank and the condition of the
// constrained problem, which a Projection can then solve with no pivoting.
#pragma once

#include "restricted/constraints.hpp"

namespace lw {

template <int Fixed, class D>
class Stacking {
 public:
  explicit Stacking(Shape<Fixed> at) : constraints(at), row_(at.columns()) {}

  void add_rows(const Restrictions& given, UnitTriangle<Fixed, D>& design) {
    const int columns = design.at.columns();
    rotations_.resize((columns + given.constraints()) * columns);
    for (int j = 1; j < columns; ++j) {
      if (given.ridge[j] == 0) continue;
      for (int k = j; k < columns; ++k) row_[k] = double(k == j);
      design.add_row(row_.data(), j, given.ridge[j], &rotations_[j * columns]);
    }
    constraints.balance(given, design);
    for (int c = 0; c < given.constraints(); ++c) {
      for (int j = 1; j < columns; ++j) row_[j] = constraints.rows.row(c)[j];
      design.add_row(row_.data(), 1, constraints.rows.weight(c),
                     &rotations_[(columns + c) * columns]);
    }
  }

  // Replays that on a response.
  template <class V>
  void add_rows(const Restrictions& given, const UnitTriangle<Fixed, D>& design, V* z) const {
    const int columns = design.at.columns();
    for (int j = 1; j < columns; ++j) {
      if (given.ridge[j] != 0) design.add_response(V(0.0), j, &rotations_[j * columns], z);
    }
    for (int c = 0; c < given.constraints(); ++c)
      design.add_response(V(constraints.sides[c]), 1, &rotations_[(columns + c) * columns], z);
  }

  // Of the last rows that were added; see rotation.hpp.
  [[gnu::noinline]] D underflow_of(const Restrictions& given) const {
    D result = 0.0;
    for (int i = 1; i < given.columns + given.constraints(); ++i) {
      const bool is_penalty = i < given.columns;
      if (is_penalty && given.ridge[i] == 0) continue;
      D growth = 1.0;
      for (int j = is_penalty ? i : 1; j < given.columns; ++j)
        growth *= rotations_[i * given.columns + j].growth();
      result += underflow(
          is_penalty ? D(given.ridge[i]) : constraints.rows.weight(i - given.columns), growth);
    }
    return result;
  }

  Constraints<Fixed, D> constraints;

 private:
  PerColumn<D, Fixed> row_;
  std::vector<Rotation<D>> rotations_;  // of each slope's penalty, then of each constraint
};

}  // namespace lw
