// Letting other Python threads run while the core does.
#pragma once

#include <pybind11/pybind11.h>

#include "base/parallel.hpp"

namespace lw {

// Releases the GIL for a scope. Unlike pybind11's, it survives the end of the interpreter.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil();

  // The calling thread takes the GIL now and then, to look for Ctrl-C.
  Threads threads(int count) const;
};

// For work on Python's objects, during which the calling thread keeps the GIL.
Threads threads_with_gil(int count);

}  // namespace lw
