#pragma once

#include <span>
#include <type_traits>

#include "base/buffer.hpp"

namespace lw {

// An array that may have an entry for each row. Unlike a vector it is not initialised, so the
// threads that fill it also fault its pages in.
template <class T>
class Owned {
  static_assert(std::is_trivial_v<T>);

 public:
  Owned() = default;
  explicit Owned(Index size) : size_(size) {
    memory_.reserve(size * Index(sizeof(T)) / Index(sizeof(Lanes)) + 1);
  }

  // Null if it was made without a size.
  T* data() const { return reinterpret_cast<T*>(memory_.data()); }
  Index size() const { return size_; }
  T& operator[](Index i) const { return data()[i]; }
  std::span<T> span() const { return {data(), std::size_t(size_)}; }

 private:
  Buffer memory_;
  Index size_ = 0;
};

}  // namespace lw
