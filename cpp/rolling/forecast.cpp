#include "rolling/forecast.hpp"

namespace lw {

Positions Forecast::rows_predicted(const Timeline& windows, Index position, Index group_end) const {
  const Index next = position + 1;
  const Positions none{next, 0};
  if (next >= group_end) return none;

  if (kind == kNextTime) {
    const Index count = windows.rows_of_next_time(position, group_end);
    if (count == 0 || !windows.keeps_any(next, next + count)) return none;
    return {next, count};
  }
  if (kind == kUnevenGap) {
    if (!windows.keeps_any(position, next)) return none;
    const Index* const range = ranges + 2 * windows.kept_before(position);
    return {range[0], range[1] - range[0]};
  }
  return none;
}

}  // namespace lw
