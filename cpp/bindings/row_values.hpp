// One argument of a stream's update, read without running any Python.
#pragma once

#include <optional>
#include <vector>

#include "bindings/arrays.hpp"

namespace lw {

// The sizes of up to two axes.
struct RowShape {
  static constexpr int kNone = -1;  // the axes of Python's None

  int axes = 0;
  std::array<Index, 2> sizes{};

  bool operator==(const RowShape&) const = default;
};

// It takes None, a float, an int, a flat list or tuple of those, or an exact ndarray of native
// float64 or float32. None is NaN.
class RowValues {
 public:
  explicit RowValues(py::handle given);
  RowValues(const RowValues&) = delete;

  // Absent if it is anything else.
  const std::optional<RowShape>& shape() const { return shape_; }
  // The axes end like those of the history's buffer.
  double operator()(Index i, Index j) const { return values_(i, j); }
  bool is_float32() const { return values_.single; }

 private:
  void read_items(py::handle sequence);
  void read_array(const py::array& array);

  std::optional<RowShape> shape_;
  Strided values_;
  double number_ = 0;
  std::vector<double> items_;
  py::object owner_;
};

// At import.
void find_float32_type();

}  // namespace lw
