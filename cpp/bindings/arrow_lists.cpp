// A column as one list for each group, without a copy. Polars can make that only by grouping anew,
// which takes an eighth of a fit under `over`.
#include "base/arrow.hpp"
#include "bindings/arrays.hpp"

namespace lw {
namespace {

// What the lists' type or chunk points to. It lasts until its consumer releases that.
template <class Struct>
struct ListParts {
  Borrowed<Struct> values;
  Struct* children[1] = {&values};
  std::vector<Index> offsets;
  const void* buffers[2] = {};  // no nulls, then the offsets

  static void release(Struct* lists) {
    delete static_cast<ListParts*>(lists->of_producer);
    lists->release = nullptr;
  }
};

// A consumer moves the struct out of its capsule, or else the capsule releases it.
template <class Struct>
py::capsule in_capsule(const Struct& given, std::unique_ptr<ListParts<Struct>> parts,
                       const char* name) {
  auto lists = std::make_unique<Borrowed<Struct>>();
  static_cast<Struct&>(*lists) = given;
  lists->child_count = 1;
  lists->children = parts->children;
  lists->release = ListParts<Struct>::release;
  lists->of_producer = parts.release();
  py::capsule capsule(lists.get(), name, [](PyObject* self) {
    delete static_cast<Borrowed<Struct>*>(PyCapsule_GetPointer(self, PyCapsule_GetName(self)));
  });
  [[maybe_unused]] const auto* const in_capsule = lists.release();
  return capsule;
}

// As __arrow_c_array__. `column` has one chunk, and `edges` the start of each list and then the
// end.
py::tuple export_lists(py::handle column, py::handle edges) {
  const py::capsule exported = column.attr("__arrow_c_stream__")();
  ArrowStream& stream = *exported.get_pointer<ArrowStream>();
  auto of_type = std::make_unique<ListParts<ArrowType>>();
  auto of_chunk = std::make_unique<ListParts<ArrowChunk>>();
  check_export(stream.get_type(&stream, &of_type->values));
  check_export(stream.get_next(&stream, &of_chunk->values));

  const auto offsets = span_of<Index>(edges);
  if (!of_chunk->values.release || offsets.back() != of_chunk->values.length)
    throw py::value_error("the lists must hold all of a column of one chunk");
  of_chunk->offsets.assign(offsets.begin(), offsets.end());
  of_chunk->buffers[1] = of_chunk->offsets.data();

  ArrowType type{};
  type.format = "+L";  // lists with offsets of 64 bits
  type.name = "";
  ArrowChunk chunk{};
  chunk.length = std::ssize(offsets) - 1;
  chunk.buffer_count = std::ssize(of_chunk->buffers);
  chunk.buffers = of_chunk->buffers;
  return py::make_tuple(in_capsule(type, std::move(of_type), "arrow_schema"),
                        in_capsule(chunk, std::move(of_chunk), "arrow_array"));
}

}  // namespace

void bind_arrow_lists(py::module_& module) { module.def("export_lists", &export_lists); }

}  // namespace lw
