#include "rolling/sweep/moved_rows.hpp"

#include <cassert>

#include "base/paths.hpp"
#include "groups/passes.hpp"

namespace lw {
namespace {

// The places of so many rows stay in the nearest cache while one column after another is written.
constexpr Index kRowsMovedAtOnce = 64;

// A part that the targets share has one.
Index column_count(const Strided& part, Index targets) {
  if (!part) return 0;
  return part.stride[1] == 0 ? 1 : targets;
}

}  // namespace

MovedRows::MovedRows(const Panel& given) : moved_(given) {
  width_ = column_count(given.y, given.targets) + column_count(given.weights, given.targets);
  for (int k = 0; k < given.regressors; ++k)
    width_ += column_count(given.x.column(k), given.targets);
  rows_ = Owned<double>(given.rows * width_);

  moved_.y = add_columns(given.y);
  moved_.weights = add_columns(given.weights);
  const auto regressors = std::make_shared<std::vector<Strided>>();
  for (int k = 0; k < given.regressors; ++k) regressors->push_back(add_columns(given.x.column(k)));
  if (given.x.columns) {
    moved_.x.columns = regressors;
  } else if (given.regressors > 0) {
    moved_.x.whole = regressors->front();
    moved_.x.whole.stride[2] = column_count(given.x.whole, given.targets) * Index(sizeof(double));
  }
  assert(std::ssize(columns_) == width_);
}

// Returns a view of where they will lie.
Strided MovedRows::add_columns(const Strided& part) {
  constexpr Index kDouble = sizeof(double);
  const Index count = column_count(part, moved_.targets);
  if (count == 0) return {};
  const Strided moved{.data = reinterpret_cast<const char*>(rows_.data() + columns_.size()),
                      .stride = {width_ * kDouble, part.stride[1] == 0 ? 0 : kDouble}};
  for (Index target = 0; target < count; ++target)
    columns_.push_back({part.address(0, target), part.stride[0], part.single});
  return moved;
}

void MovedRows::fill(const Index* positions, Threads threads) {
  note_path<"moved rows">();
  fault_in(rows_.data(), rows_.size(), threads);
  for_each_stretch(moved_.rows, threads, [&](Index begin, Index end) {
    const Index width = width_;
    for (Index first = begin; first < end; first += kRowsMovedAtOnce) {
      const Index last = std::min(end, first + kRowsMovedAtOnce);
      double* to = rows_.data();
      for (const Column& column : columns_) {
        const bool is_first = to == rows_.data();
        const auto copy = [&, column]<class Stored>(Stored) {
          for (Index row = first; row < last; ++row) {
            if (is_first)
              __builtin_prefetch(to + positions[std::min(row + kRowsMovedAtOnce, end - 1)] * width,
                                 1);
            to[positions[row] * width] = read<Stored>(column.data + row * column.stride);
          }
        };
        column.single ? copy(float{}) : copy(double{});
        ++to;
      }
    }
  });
}

}  // namespace lw
