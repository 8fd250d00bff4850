#include "ols/rows/target_reader.hpp"

#include "base/paths.hpp"

namespace lw::ols {
namespace {

constexpr Index kWidth = 32, kMostTiledRows = 1 << 12, kLine = 64;

template <class Stored>
void transpose(const Strided& y, const Sample& sample, Index target, Lanes* to, Index stride) {
  const Index rows = sample.count, step = y.stride[1];
  const auto row_at = [&](Index i) {
    return y.address(sample.grouping.row(sample.begin + i), target);
  };
  for (Index first = 0; first < rows; first += kLanes, ++to) {
    for (Index i = first + 2 * kLanes; i < std::min(rows, first + 3 * kLanes); ++i) {
      for (Index offset = 0; offset < (kWidth - 1) * step + kLine; offset += kLine)
        __builtin_prefetch(row_at(i) + offset);
    }
    const char* from[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) from[lane] = row_at(std::min(first + lane, rows - 1));
    const Lanes padding = Lanes::build([&](int lane) { return first + lane < rows ? 0 : kNaN; });
    for (Index k = 0; k < kWidth; ++k)
      to[k * stride] =
          Lanes::build([&](int lane) { return read<Stored>(from[lane] + k * step); }) - padding;
  }
}

}  // namespace

Lanes* TargetReader::read(const Panel& panel, const Sample& sample, Index target) {
  const Index stride = packs_for(sample.count) | 1;
  if (target < next_ || target >= end_) {
    const bool are_close = std::abs(panel.y.stride[1]) <= Index(sizeof(double));
    const bool is_tiled =
        are_close && sample.count <= kMostTiledRows && target + kWidth <= panel.targets;
    first_ = next_ = target, end_ = target + (is_tiled ? kWidth : 1);
    Lanes* const to = memory_.reserve((end_ - first_) * stride);
    if (is_tiled) {
      note_path<"targets read in tiles">();
      panel.y.with_type(
          [&]<class Stored>(Stored) { transpose<Stored>(panel.y, sample, target, to, stride); });
    } else {
      sample.copy(panel.y, target, 0, sample.count, doubles(to));
    }
  }
  return memory_.data() + (target - first_) * stride;
}

}  // namespace lw::ols
