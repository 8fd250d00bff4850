#include "groups/arrow_text.hpp"

#include <deque>
#include <memory>
#include <stdexcept>
#include <vector>

namespace lw {
namespace {

enum class TextLayout : std::uint8_t { kOffsets, kLargeOffsets, kViews };

TextLayout layout_of(const ArrowType& table) {
  const std::string_view format = table.child_count == 1 ? table.children[0]->format : "";
  if (format == "u" || format == "z") return TextLayout::kOffsets;
  if (format == "U" || format == "Z") return TextLayout::kLargeOffsets;
  if (format == "vu" || format == "vz") return TextLayout::kViews;
  throw std::invalid_argument("the core takes an Arrow table of one column of text");
}

// The text of each row lies between two offsets into one buffer.
template <class Offset>
void read_between_offsets(const ArrowChunk& column, Index first, Index count, Text* to) {
  const Offset* const offsets = static_cast<const Offset*>(column.buffers[1]);
  const char* const bytes = static_cast<const char*>(column.buffers[2]);
  const Index end = offsets[column.offset + column.length];
  for (Index i = 0; i < count; ++i) {
    const Index start = offsets[first + i];
    to[i] = Text(bytes + start, offsets[first + i + 1] - start, end - start);
  }
}

struct TextView {
  static constexpr Index kMostInline = 12;  // bytes, which then lie in place of the last three

  std::int32_t size, prefix, buffer, start;
};

bool has_value(const ArrowChunk& column, Index row) {
  const auto* const bits = static_cast<const std::uint8_t*>(column.buffers[0]);
  return !bits || (bits[row / 8] >> row % 8 & 1) != 0;
}

void read_views(const ArrowChunk& column, Index first, Index count, Text* to) {
  constexpr Index kSize = sizeof(TextView);
  const TextView* const views = static_cast<const TextView*>(column.buffers[1]);
  const Index end = column.offset + column.length;
  for (Index row = first; row < first + count; ++row) {
    const TextView& view = views[row];
    if (std::uint32_t(view.size) <= TextView::kMostInline) {
      const char* const bytes = reinterpret_cast<const char*>(&view) + sizeof view.size;
      to[row - first] = Text(bytes, view.size, (end - row - 1) * kSize + TextView::kMostInline);
    } else if (has_value(column, row)) {  // the view of a null may point anywhere
      const char* const buffer = static_cast<const char*>(column.buffers[2 + view.buffer]);
      to[row - first] = Text(buffer + view.start, view.size, view.size);
    }
  }
}

class ArrowText {
 public:
  explicit ArrowText(ArrowStream& stream) {
    Borrowed<ArrowType> type;
    check_export(stream.get_type(&stream, &type));
    layout_ = layout_of(type);
    while (true) {
      ArrowChunk& chunk = chunks_.emplace_back();
      check_export(stream.get_next(&stream, &chunk));
      if (!chunk.release) break;  // the end of the stream
      starts_.push_back(starts_.back() + chunk.length);
    }
  }

  void read(Index begin, Index count, Text* to) const {
    Index place = std::ranges::upper_bound(starts_, begin) - starts_.begin() - 1;
    for (Index done = 0; done < count; ++place) {
      const Index taken = std::min(count - done, starts_[place + 1] - (begin + done));
      if (taken > 0) read_chunk(chunks_[place], begin + done - starts_[place], taken, to + done);
      done += taken;
    }
  }

 private:
  void read_chunk(const ArrowChunk& table, Index begin, Index count, Text* to) const {
    const ArrowChunk& column = *table.children[0];
    const Index first = table.offset + column.offset + begin;
    switch (layout_) {
      case TextLayout::kOffsets:
        read_between_offsets<std::int32_t>(column, first, count, to);
        break;
      case TextLayout::kLargeOffsets:
        read_between_offsets<std::int64_t>(column, first, count, to);
        break;
      case TextLayout::kViews:
        read_views(column, first, count, to);
        break;
    }
    if (column.null_count == 0) return;
    for (Index i = 0; i < count; ++i) {
      if (!has_value(column, first + i)) to[i] = Text(Text::kNull, 0);
    }
  }

  TextLayout layout_;
  std::deque<Borrowed<ArrowChunk>> chunks_;
  std::vector<Index> starts_{0};  // the first row of each chunk, then the number of rows
};

}  // namespace

KeyReader<Text> read_arrow_text(ArrowStream& stream) {
  const auto text = std::make_shared<ArrowText>(stream);
  return [text](Index begin, Index count, Text* to) { text->read(begin, count, to); };
}

}  // namespace lw
