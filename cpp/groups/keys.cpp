#include "groups/keys.hpp"

namespace lw {
namespace {

template <class Stored>
KeyReader<Word> read_words(const char* data, Index stride) {
  return [=](Index begin, Index count, Word* to) {
    const char* const first = data + begin * stride;
    const auto copy = [&](Index step) {
      for (Index i = 0; i < count; ++i) {
        Stored item;
        std::memcpy(&item, first + i * step, sizeof item);
        to[i] = Word(item);
      }
    };
    // With a constant step the loop runs in SIMD.
    if (stride == sizeof(Stored)) return copy(sizeof(Stored));
    copy(stride);
  };
}

}  // namespace

KeyColumn read_items(const char* data, Index size, Index stride) {
  switch (size) {
    case 1:
      return read_words<std::uint8_t>(data, stride);
    case 2:
      return read_words<std::int16_t>(data, stride);
    case 4:
      return read_words<std::int32_t>(data, stride);
    case 8:
      return read_words<std::int64_t>(data, stride);
    default:
      return KeyReader<Text>([=](Index begin, Index count, Text* to) {
        for (Index i = 0; i < count; ++i) to[i] = Text(data + (begin + i) * stride, size, size);
      });
  }
}

}  // namespace lw
