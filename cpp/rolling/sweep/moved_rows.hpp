#pragma once

#include "base/owned.hpp"
#include "base/parallel.hpp"
#include "model/panel.hpp"

namespace lw {

// A copy of a panel, with its rows in the order of their positions.
//
// In a table that is sorted by date, each row of a group lies in another cache line and often in
// another page. A pass down the table writes to one line for each group instead, if all numbers of
// a row lie side by side.
class MovedRows {
 public:
  // It reads no value yet.
  explicit MovedRows(const Panel& given);

  const Panel& panel() const { return moved_; }
  void fill(const Index* positions, Threads threads);

 private:
  // One number of each row.
  struct Column {
    const char* data;
    Index stride;
    bool single;
  };

  Strided add_columns(const Strided& part);

  Panel moved_;
  std::vector<Column> columns_;
  Index width_ = 0;  // numbers in a row
  Owned<double> rows_;
};

}  // namespace lw
