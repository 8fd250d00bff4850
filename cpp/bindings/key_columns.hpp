// Python's columns of keys, as the core reads them.
#pragma once

#include <atomic>
#include <vector>

#include "bindings/arrays.hpp"
#include "groups/keys.hpp"

namespace lw {

// Each is a NumPy array of one axis, or a table of one column of text that exports to Arrow.
class KeyColumns {
 public:
  explicit KeyColumns(const py::list& given);

  std::span<const KeyColumn> columns() const { return columns_; }
  // If so they must be read with the GIL held, which keeps other threads from freeing any.
  bool holds_objects() const { return holds_objects_; }
  // Once they have been read: whether keys that read differently may still be equal, as 0.0 and
  // -0.0 are, or may not be sortable.
  bool need_comparing() const { return need_comparing_; }

 private:
  KeyColumn read_array(const py::array& array);
  Text read_object(PyObject* object);

  std::vector<KeyColumn> columns_;
  bool holds_objects_ = false;
  std::atomic<bool> need_comparing_ = false;
};

}  // namespace lw
