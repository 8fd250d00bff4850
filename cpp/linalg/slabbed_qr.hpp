// A Triangle of a large matrix, whose *slabs* of rows the threads factor apart. Slabs depend on the
// shape alone, so that the thread count changes no bit.
#pragma once

#include <functional>

#include "linalg/triangle.hpp"

namespace lw {

class SlabbedQr {
 public:
  // See Triangle for these. Rows count as in a real form.
  struct Shape {
    Index rows, pivots, sides, parts;
    Method method;
    bool keeps_q;
    double nanoseconds;  // roughly, on one thread
  };
  using Fill = std::function<void(Index column, Index first_row, Index count, double* to)>;
  using Take = std::function<void(Index side, Index first_row, Index count, const double* from)>;

  // Threads may call `fill` at the same time, and likewise `take`.
  void factor(const Shape& shape, Threads threads, const Fill& fill, const Strided& rows_of_a = {});
  const Triangle& triangle() const { return whole_; }
  // Once, if it keeps Q. `z` is row-major with a row for each pivot, and is spoilt.
  void multiply_by_q(Index sides, double* z, const Take& take);

 private:
  Index slabs() const { return std::ssize(later_) + 1; }
  Index edge(Index slab) const {
    return shape_.rows / shape_.parts * slab / slabs() * shape_.parts;
  }
  Triangle& triangle_of(Index slab) { return slab == 0 ? whole_ : later_[slab - 1]; }
  void for_each_slab(auto visit);

  Shape shape_{};
  Threads threads_;
  Triangle whole_;  // the first slab's, into which the later ones are merged
  std::vector<Triangle> later_;
};

}  // namespace lw
