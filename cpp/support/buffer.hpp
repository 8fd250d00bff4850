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
      data_.reset();
      data_.reset(new Lanes[packs]);
      capacity_ = packs;
    }
    return data_.get();
  }
  Lanes* data() const { return data_.get(); }

 private:
  std::unique_ptr<Lanes[]> data_;
  Index capacity_ = 0;
};

inline double* doubles(Lanes* packs) { return reinterpret_cast<double*>(packs); }
inline const double* doubles(const Lanes* packs) { return reinterpret_cast<const double*>(packs); }

}  // namespace lw
