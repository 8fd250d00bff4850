#include "bindings/key_columns.hpp"

#include "groups/arrow_text.hpp"

namespace lw {

KeyColumns::KeyColumns(const py::list& given) {
  for (const py::handle column : given) {
    if (py::array::check_(column)) {
      columns_.push_back(read_array(py::reinterpret_borrow<py::array>(column)));
      continue;
    }
    const py::capsule stream = column.attr("__arrow_c_stream__")();
    columns_.emplace_back(read_arrow_text(*stream.get_pointer<ArrowStream>()));
  }
}

KeyColumn KeyColumns::read_array(const py::array& array) {
  const char* const data = static_cast<const char*>(array.data());
  const Index stride = array.strides(0);
  const char kind = array.dtype().kind();
  if (kind != 'O') {
    constexpr std::string_view kEqualOnlyInBits = "biumMSU";
    if (kEqualOnlyInBits.find(kind) == kEqualOnlyInBits.npos) need_comparing_ = true;
    return read_items(data, array.itemsize(), stride);
  }

  holds_objects_ = true;
  return KeyReader<Text>([=, this](Index begin, Index count, Text* to) {
    const auto object_at = [&](Index i) {
      PyObject* object = nullptr;
      std::memcpy(static_cast<void*>(&object), data + (begin + i) * stride, sizeof(void*));
      return object;
    };
    for (Index i = 0; i < count; ++i) __builtin_prefetch(object_at(i));
    for (Index i = 0; i < count; ++i) {
      const bool repeats = i > 0 && object_at(i) == object_at(i - 1);
      to[i] = repeats ? to[i - 1] : read_object(object_at(i));
    }
  });
}

// It runs on threads that Python does not know, so it only reads what never changes.
Text KeyColumns::read_object(PyObject* object) {
  if (PyUnicode_CheckExact(object) && PyUnicode_IS_COMPACT(object)) {
    const Index width = PyUnicode_KIND(object);
    const Index size = PyUnicode_GET_LENGTH(object) * width;
    return {static_cast<const char*>(PyUnicode_DATA(object)), size, size, Text::Form(width)};
  }
  if (!need_comparing_) need_comparing_ = true;
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    const std::int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow == 0) return {Text::kInteger, std::uint64_t(value)};
  }
  return {Text::kAddress, std::bit_cast<std::uint64_t>(object)};
}

}  // namespace lw
