#include "linalg/slabbed_qr.hpp"

#include "base/paths.hpp"

namespace lw {
namespace {

// A merge costs about as much as half of a triangle's rows would, and the threads wait for it. So
// the second slab comes as soon as it gains, and any more only once their merges do not show.
Index count_slabs(const SlabbedQr::Shape& shape) {
  constexpr Index kMostSlabs = 64, kLeastRowsToHalve = 512;
  constexpr Index kRowsPerPivotForTwo = 2, kRowsPerPivotForMore = 16;
  constexpr double kNanosecondsForMore = 300e3;
  const auto may_halve = [&](Index slabs) {
    const Index per_pivot = slabs == 1 ? kRowsPerPivotForTwo : kRowsPerPivotForMore;
    const bool is_slow = slabs == 1 ? Threads::are_worthwhile(shape.nanoseconds)
                                    : shape.nanoseconds > kNanosecondsForMore * double(slabs);
    return is_slow && shape.rows / slabs >= std::max(per_pivot * shape.pivots, kLeastRowsToHalve);
  };
  Index slabs = 1;
  while (slabs < kMostSlabs && may_halve(slabs)) slabs *= 2;
  return slabs;
}

}  // namespace

void SlabbedQr::for_each_slab(auto visit) {
  if (slabs() == 1) return visit(0);
  note_path<"slabs of rows">();
  parallel_for(slabs(), threads_, [&]() -> Worker { return visit; });
}

void SlabbedQr::factor(const Shape& shape, Threads threads, const Fill& fill,
                       const Strided& rows_of_a) {
  shape_ = shape;
  threads_ = threads.for_work(shape.nanoseconds);
  later_.resize(count_slabs(shape) - 1);
  for_each_slab([&](Index slab) {
    Triangle& triangle = triangle_of(slab);
    const Index begin = edge(slab), rows = edge(slab + 1) - begin;
    triangle.reset(shape.pivots, shape.pivots + shape.sides, shape.method, shape.parts);
    const Index merges = slab == 0 ? slabs() - 1 : 0;
    if (shape.keeps_q) triangle.keep_q(rows + merges * shape.pivots, 1 + merges);
    Strided own_rows = rows_of_a;
    if (own_rows) own_rows.data = rows_of_a.address(begin);
    const auto fill_own = [&](Index column, Index first, Index count, double* to) {
      fill(column, begin + first, count, to);
    };
    triangle.add_rows(rows, fill_own, own_rows);
    if (slab > 0) triangle.release_block();
  });
  for (const Triangle& other : later_) whole_.merge(other);
}

void SlabbedQr::multiply_by_q(Index sides, double* z, const Take& take) {
  assert(shape_.keeps_q);
  const Index size = shape_.pivots * sides;
  std::vector<double> of_later(later_.size() * size);
  const auto z_of = [&](Index slab) { return slab == 0 ? z : of_later.data() + (slab - 1) * size; };
  for (Index slab = slabs() - 1; slab > 0; --slab) {
    double* const to = z_of(slab);
    whole_.multiply_by_q(shape_.pivots, sides, z,
                         [&](Index side, Index first, Index count, const double* from) {
                           for (Index i = 0; i < count; ++i)
                             to[(first + i) * sides + side] = from[i];
                         });
  }
  for_each_slab([&](Index slab) {
    const Index begin = edge(slab);
    triangle_of(slab).multiply_by_q(edge(slab + 1) - begin, sides, z_of(slab),
                                    [&](Index side, Index first, Index count, const double* from) {
                                      take(side, begin + first, count, from);
                                    });
  });
}

}  // namespace lw
