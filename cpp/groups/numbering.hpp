// Which rows have the same keys.
#pragma once

#include <span>

#include "groups/key_table.hpp"

namespace lw {

// A *run* is some neighbouring rows with one key. Where those would be short, each row is a run.
struct Runs {
  const Index* starts = nullptr;  // the first row of each, then the number of rows; or absent
  std::span<const Code> codes;    // equal where the keys are, and counting from 0

  Index size() const { return std::ssize(codes); }
  Index start(Index run) const { return starts ? starts[run] : run; }
  Index rows() const { return start(size()); }
};

// What Runs views. The codes go in the order in which their keys first appear.
struct Numbering {
  Owned<Index> starts;
  Owned<Code> codes;
  Owned<Index> first_rows;  // of each code
};

// A row's key is its values in all of the columns.
Numbering number_keys(std::span<const KeyColumn> columns, Index rows, Threads threads);

// For each row, numbers[its code].
void numbers_of_rows(const Runs& runs, const Index* numbers, Index* of_rows, Threads threads);

}  // namespace lw
