// Python's records of a problem, as the core's structs. They view memory that the records own.
#pragma once

#include "bindings/arrays.hpp"
#include "model/options.hpp"
#include "rolling/timeline.hpp"

namespace lw {

template <std::size_t Size>
struct Letters {
  constexpr Letters(const char (&given)[Size]) { std::copy_n(given, Size, text); }
  char text[Size];
};

// A Python string that is made once. Making it for each look-up would show in small calls.
template <Letters kName>
py::handle operator""_name() {
  static PyObject* const interned = PyUnicode_InternFromString(kName.text);
  return interned;
}

Panel read_panel(py::handle panel);
Options read_options(py::handle options);
Grouping read_grouping(py::handle grouping);
Clusters read_clusters(py::handle codes);
const Index* read_clock(py::handle clock);
Timeline read_timeline(py::handle timeline);
Method read_method(py::handle name);
FieldSet read_fields(py::handle names);

}  // namespace lw
