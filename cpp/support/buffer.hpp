#pragma once

#include <memory>

#include "support/lanes.hpp"

namespace lw {

// Aligned scratch memory that only grows. It is neither initialised nor kept when it grows.
class Buffer {
 public:
  Lanes* reserve(Index packs) {
    if (packs > capacity_) {
      capacity_ = 0;
      memory_.reset();
      // Aligned by hand, since an aligned `new` takes several times as long.
      std::size_t bytes = (packs + 1) * sizeof(Lanes);
      memory_.reset(new char[bytes]);
      void* start = memory_.get();
      data_ = static_cast<Lanes*>(std::align(alignof(Lanes), packs * sizeof(Lanes), start, bytes));
      capacity_ = packs;
    }
    return data_;
  }
  Lanes* data() const { return data_; }

 private:
  std::unique_ptr<char[]> memory_;
  Lanes* data_ = nullptr;
  Index capacity_ = 0;
};

inline double* doubles(Lanes* packs) { return reinterpret_cast<double*>(packs); }
inline const double* doubles(const Lanes* packs) { return reinterpret_cast<const double*>(packs); }

}  // namespace lw
