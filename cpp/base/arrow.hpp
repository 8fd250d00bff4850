// Arrow's C interface, through which Polars and pandas lend their columns without a copy.
#pragma once

#include <stdexcept>

#include "simd/numbers.hpp"

namespace lw {

// Arrow's specification fixes the members of these three, and their order.
struct ArrowType {
  const char *format, *name, *metadata;
  Index flags, child_count;
  ArrowType **children, *dictionary;
  void (*release)(ArrowType*);
  void* of_producer;
};

struct ArrowChunk {
  Index length, null_count, offset, buffer_count, child_count;
  const void** buffers;
  ArrowChunk **children, *dictionary;
  void (*release)(ArrowChunk*);
  void* of_producer;
};

struct ArrowStream {
  int (*get_type)(ArrowStream*, ArrowType*);
  int (*get_next)(ArrowStream*, ArrowChunk*);
  const char* (*get_error)(ArrowStream*);
  void (*release)(ArrowStream*);
  void* of_producer;
};

// One of those, which goes back to its producer at the end of its life.
template <class Struct>
struct Borrowed : Struct {
  Borrowed() : Struct{} {}
  Borrowed(const Borrowed&) = delete;
  ~Borrowed() {
    if (this->release) this->release(this);
  }
};

// For what a stream's functions return.
inline void check_export(int error) {
  if (error != 0) throw std::runtime_error("a column could not be exported to Arrow");
}

}  // namespace lw
