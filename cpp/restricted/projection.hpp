// Moves slopes onto the constraints, by the step that raises the sum of squares least.
#pragma once

#include "restricted/stacking.hpp"

namespace lw {

// The design must have the constraints' rows under it. Its dropped columns do not move.
template <int Fixed, class D, class V>
class Projection {
 public:
  explicit Projection(Shape<Fixed> at) : normals(at), step_(at.columns()) {}

  void prepare(const Constraints<Fixed, D>& constraints, const UnitTriangle<Fixed, D>& design) {
    const int columns = design.at.columns();
    for (int j = 1; j < columns; ++j) normals.metric[j] = design.d[j].reciprocal;
    normals.assign(constraints.rows.count(), [&](int c, D* row) {
      for (int j = 1; j < columns; ++j) row[j] = constraints.rows.row(c)[j];
      design.forward_substitute(row);
    });
    misses_.resize(normals.count());
  }

  // Returns false if the slopes may still be off.
  bool correct(const Restrictions& given, const Constraints<Fixed, D>& constraints,
               const UnitTriangle<Fixed, D>& design, V* slopes) {
    const int columns = design.at.columns(), count = normals.count();
    for (int pass = 0; count > 0 && pass < Restrictions::kMostPasses; ++pass) {
      MaskOf<V> is_off{};
      for (int c = 0; c < count; ++c) {
        const D* const row = constraints.equation(c);
        V miss = row[constraints.kSide], size = 0.0;
        for (int j = 1; j < columns; ++j) {
          miss = fnma(V(row[j]), slopes[j], miss);
          size = fma(V(abs(row[j])), abs(slopes[j]), size);
        }
        misses_[c] = miss;
        is_off = is_off || abs(miss) > size * given.rounding();
      }
      if (!any(is_off)) return true;
      constraints.rows.mix(misses_.data());
      normals.mix(misses_.data());
      for (int j = 0; j < columns; ++j) step_[j] = 0.0;
      for (int c = 0; c < count; ++c) {
        const V multiple = misses_[c] * normals.weight(c);
        for (int j = 1; j < columns; ++j) step_[j] = fma(normals.row(c)[j], multiple, step_[j]);
      }
      design.back_substitute(step_.data());
      for (int j = 1; j < columns; ++j) {
        const V moved = given.is_pinned(j) ? V(given.pinned[j]) : slopes[j] + step_[j];
        slopes[j] = select(is_off, moved, slopes[j]);
      }
      if (constraints.is_graded()) [[unlikely]]
        substitute(constraints, is_off, slopes);
    }
    return count == 0;
  }

  // The constraints in the coordinates of z. The fit keeps only what is orthogonal to them.
  OrthogonalRows<Fixed, D> normals;

 private:
  [[gnu::noinline]] void substitute(const Constraints<Fixed, D>& constraints, MaskOf<V> is_off,
                                    V* slopes) {
    std::copy_n(slopes, step_.size(), step_.data());
    constraints.substitute(step_.data(), true);
    for (std::size_t j = 1; j < step_.size(); ++j) slopes[j] = select(is_off, step_[j], slopes[j]);
  }

  std::vector<V> misses_;
  PerColumn<V, Fixed> step_;
};

}  // namespace lw
