#include "ols/rows/sample.hpp"

namespace lw::ols {

void Sample::copy(const Strided& from, Index target, Index first, Index rows, double* to) const {
  const Index start = begin + first;
  const Index step = from.stride[0];
  if (const Index* order = grouping.order) {
    from.copy_column([=](Index i) { return order[start + i]; }, rows, target, 0, to);
  } else if (step == sizeof(double) && !from.single) {
    const char* const entries = from.address(start, target);
    std::memcpy(to, entries, rows * sizeof(double));
    // A pass reads a short piece of each column in turn, which the CPU's own prefetching misses.
    constexpr Index kMostAhead = 256;
    const Index ahead = std::min({rows, kMostAhead, count - first - rows});
    for (Index i = rows; i < rows + ahead; i += 8) __builtin_prefetch(entries + i * step, 0, 2);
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
