// A hash table that numbers keys in the order in which it first meets them.
#pragma once

#include <cassert>
#include <stdexcept>
#include <vector>

#include "groups/keys.hpp"
#include "groups/passes.hpp"

namespace lw {

using Code = std::uint32_t;

inline constexpr Index kMostCodes = std::numeric_limits<Code>::max();
inline constexpr char kTooManyKeys[] = "there are over 4 billion distinct keys";

// So many keys are read, hashed and asked from memory before the first of them is looked up.
inline constexpr Index kKeysAtOnce = 256;

// Open addressing with linear probing. A slot holds only a code, so that the slots stay in cache.
template <class Key>
class KeyTable {
 public:
  // By their codes.
  const std::vector<Key>& keys() const { return keys_; }
  // The place at which each was first met.
  const std::vector<Index>& firsts() const { return firsts_; }

  // Writes the code of each key. place_of(i) says where key i stands, and is asked only of new
  // ones.
  void number(const Key* keys, Index count, Code* codes, auto place_of) {
    assert(count <= kKeysAtOnce);
    make_room(std::ssize(keys_) + count);
    Code* const slots = slots_.data();
    const Index last_slot = slots_.size() - 1;
    Index homes[kKeysAtOnce];
    for (Index i = 0; i < count; ++i) {
      homes[i] = home_of(keys[i]);
      __builtin_prefetch(slots + homes[i]);
    }
    for (Index i = 0; i < count; ++i) {
      Index slot = homes[i];
      while (slots[slot] != kEmpty && keys_[slots[slot]] != keys[i]) slot = (slot + 1) & last_slot;
      if (slots[slot] == kEmpty) [[unlikely]] {
        slots[slot] = Code(keys_.size());
        keys_.push_back(keys[i]);
        firsts_.push_back(place_of(i));
      }
      codes[i] = slots[slot];
    }
  }

 private:
  static constexpr Code kEmpty = kMostCodes;
  // A collision costs a mispredicted branch, so a table is kept sparse while its slots fit in the
  // second cache. A larger one is up to a third full.
  static constexpr Index kSparseSlotsPerKey = 16, kMostSparseSlots = 1 << 16, kSlotsPerKey = 3;

  static std::uint64_t digest_of(Word key) { return std::uint64_t(key); }
  static std::uint64_t digest_of(const Text& key) { return key.digest(); }

  // The top bits of a product. The first product and the shift let high bits reach them well too.
  Index home_of(const Key& key) const {
    const std::uint64_t spread = digest_of(key) * Text::kOddFactor;
    return Index((spread ^ spread >> 32) * Text::kOddFactor >> shift_);
  }

  void make_room(Index keys) {
    if (keys >= kMostCodes) throw std::length_error(kTooManyKeys);
    const Index wanted =
        std::max(keys * kSlotsPerKey, std::min(keys * kSparseSlotsPerKey, kMostSparseSlots));
    if (wanted <= slots_.size()) return;
    const std::uint64_t size = std::bit_ceil(std::uint64_t(wanted));
    shift_ = std::countl_zero(size) + 1;
    slots_ = Owned<Code>(Index(size));
    std::ranges::fill(slots_.span(), kEmpty);
    for (Index code = 0; code < std::ssize(keys_); ++code) {
      if (code % kRowsPerTask == 0) check_interrupt();
      Index slot = home_of(keys_[code]);
      while (slots_[slot] != kEmpty) slot = (slot + 1) & (slots_.size() - 1);
      slots_[slot] = Code(code);
    }
  }

  Owned<Code> slots_;  // a power of two of them
  int shift_ = 0;
  std::vector<Key> keys_;
  std::vector<Index> firsts_;
};

}  // namespace lw
