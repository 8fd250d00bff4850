#include "ols/rows/sample.hpp"

namespace lw::ols {

void Sample::copy(const Strided& from, Index target, Index first, Index rows, double* to) const {
  const Index start = begin + first;
  const Index step = from.stride[0];
  if (const Index* order = grouping.order) {
    from.copy_column([=](Index i) { return order[start + i]; }, rows, target, 0, to);
  } else if (step == sizeof(double) && !from.single) {
    std::memcpy(to, from.address(start, target), rows * sizeof(double));
  } else {
    from.with_type([&]<class Stored>(Stored) {
      const char* next = from.address(start, target);
      Index i = 0;
      for (; i + kLanes <= rows; i += kLanes, next += kLanes * step)
        Lanes::build([=](int lane) { return read<Stored>(next + lane * step); }).store(to + i);
      for (; i < rows; ++i, next += step) to[i] = read<Stored>(next);
    });
  }
  for (Index i = rows; i % kLanes != 0; ++i) to[i] = kNaN;
}

}  // namespace lw::ols
