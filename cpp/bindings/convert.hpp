// The parts of a Python `Problem` as the core's structs, which view the memory of its arrays.
#pragma once

#include "bindings/arrays.hpp"
#include "model/options.hpp"
#include "model/timeline.hpp"

namespace lw {

Panel read_panel(py::handle panel);
Options read_options(py::handle options);
// Throws if no slopes satisfy them.
void check_feasible(py::handle restrictions);
Grouping read_grouping(py::handle grouping);
Keys read_keys(py::handle codes);
const Index* read_indices(py::handle array);
Ticks read_ticks(py::handle array);
Timeline read_timeline(py::handle timeline);
// `threads` is a number, or a function that gives the default. Calling that would show in a small
// job, so it is called only for one of enough `nanoseconds` to share.
int read_threads(py::handle threads, double nanoseconds);
Method read_method(py::handle name);
FieldSet read_fields(py::handle names);

}  // namespace lw
