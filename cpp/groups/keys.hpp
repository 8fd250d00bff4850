// Columns of keys, as values that can be hashed and compared whatever held them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <string_view>
#include <variant>

#include "simd/numbers.hpp"

namespace lw {

static_assert(std::endian::native == std::endian::little);

// The bits of a number, a date or a category's code.
using Word = std::int64_t;

// Any other key: some bytes, and a form that tells apart equal bytes of another meaning. Up to 15
// bytes, as tickers and ISINs have, lie in the key itself. It points to longer ones.
class Text {
 public:
  // Python stores a string with one, two or four bytes for each character.
  enum Form : std::uint8_t { kBytes = 1, kPairs = 2, kInteger = 3, kQuads = 4, kAddress, kNull };

  // So many bytes are read for a short key, if that is allowed.
  static constexpr Index kReadAtOnce = 16;

  Text() = default;
  // `readable` bytes from `bytes` on may be read, which are at least `size`.
  Text(const char* bytes, Index size, Index readable, Form form = kBytes) {
    const std::uint64_t tag = std::uint64_t(form) << kFormShift;
    if (size >= kReadAtOnce) {
      low_ = std::bit_cast<std::uint64_t>(bytes);
      high_ = kIsLong | tag | std::uint64_t(size);
      return;
    }
    if (readable >= kReadAtOnce) {  // without a branch on the size
      low_ = load<std::uint64_t>(bytes) & kFirstBytes[std::min<Index>(size, 8)];
      high_ = load<std::uint64_t>(bytes + 8) & kFirstBytes[std::max<Index>(size - 8, 0)];
    } else {
      low_ = load_exactly(bytes, std::min<Index>(size, 8));
      high_ = size > 8 ? load_exactly(bytes + 8, size - 8) : 0;
    }
    high_ |= tag | std::uint64_t(size) << kSizeShift;
  }
  Text(Form form, std::uint64_t bits) : low_(bits), high_(std::uint64_t(form) << kFormShift) {}

  bool operator==(const Text& other) const {
    if (high_ != other.high_) return false;
    return low_ == other.low_ || (is_long() && long_bytes() == other.long_bytes());
  }

  // Equal keys have equal digests.
  std::uint64_t digest() const {
    if (is_long()) return std::hash<std::string_view>()(long_bytes());
    return low_ ^ std::rotl(high_ * kOddFactor, 32);
  }

  // 2^64 over the golden ratio, whose products spread a difference over all higher bits.
  static constexpr std::uint64_t kOddFactor = 0x9e3779b97f4a7c15;

 private:
  // The last byte has the size of a short key, then the form, then this flag.
  static constexpr int kSizeShift = 56, kFormShift = 60;
  static constexpr std::uint64_t kIsLong = std::uint64_t(1) << 63;
  static constexpr std::uint64_t kFirstBytes[] = {0,
                                                  0xff,
                                                  0xffff,
                                                  0xffffff,
                                                  0xffffffff,
                                                  0xffffffffff,
                                                  0xffffffffffff,
                                                  0xffffffffffffff,
                                                  0xffffffffffffffff};

  template <class Stored>
  static std::uint64_t load(const char* bytes) {
    Stored value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }
  // Up to eight bytes, by loads that may overlap. A call of memcpy would take twice as long.
  static std::uint64_t load_exactly(const char* bytes, Index size) {
    if (size >= 4) {
      const Index second = size - 4;
      return load<std::uint32_t>(bytes) | load<std::uint32_t>(bytes + second) << (8 * second);
    }
    std::uint64_t word = 0;
    for (Index i = 0; i < size; ++i) word |= load<std::uint8_t>(bytes + i) << (8 * i);
    return word;
  }

  bool is_long() const { return (high_ & kIsLong) != 0; }
  std::string_view long_bytes() const {
    return {std::bit_cast<const char*>(low_), high_ & kFirstBytes[7]};
  }

  std::uint64_t low_, high_;
};

// Writes the keys of `count` rows from `begin` on. Several threads call it at once.
template <class Key>
using KeyReader = std::function<void(Index begin, Index count, Key* to)>;

using KeyColumn = std::variant<KeyReader<Word>, KeyReader<Text>>;

// Items of `size` bytes each, `stride` bytes apart.
KeyColumn read_items(const char* data, Index size, Index stride);

}  // namespace lw
