#include "bindings/arrays.hpp"

namespace lw {
namespace {

// NumPy owns the memory, which gets huge pages. Large arrays start on a cache line, so that
// neighbouring tiles share none.
py::array allocate(const py::dtype& type, Index planes, Index rows, Index columns,
                   Order order = Order::kByRow) {
  constexpr Index kLine = 64;
  const double entries = double(planes) * rows * columns;
  const Index size = type.itemsize();
  if (entries > 0x1p59) throw std::bad_alloc();
  const bool by_row = order == Order::kByRow;
  const std::array shape{planes, rows, columns},
      strides{rows * columns * size, by_row ? columns * size : size, by_row ? size : rows * size};
  if (entries < kLeastAlignedPlane) return py::array(type, shape, strides);
  py::array_t<char> memory(planes * rows * columns * size + kLine);
  char* const start = memory.mutable_data();
  const Index skipped = -reinterpret_cast<std::uintptr_t>(start) % kLine;
  return py::array(type, shape, strides, start + skipped, memory);
}

py::handle name_of(int field) {
  static std::array<PyObject*, kFieldCount> interned{};
  if (!interned[field]) interned[field] = PyUnicode_InternFromString(kFields[field].name.data());
  return interned[field];
}

}  // namespace

Strided view(py::handle object, int axes) {
  if (object.is_none()) return {};
  const auto array = py::reinterpret_borrow<py::array>(object);
  const char type = py::array::check_(object) && array.ndim() == axes ? array.dtype().char_() : 0;
  if (type != 'd' && type != 'f') {
    throw py::type_error("the core takes float32 or float64 arrays with all of their axes");
  }
  Strided strided{static_cast<const char*>(array.data()), type == 'f'};
  for (int axis = 0; axis < axes; ++axis) {
    strided.stride[axis] = array.shape(axis) == 1 ? 0 : array.strides(axis);
  }
  return strided;
}

Outputs allocate_outputs(FieldSet fields, int regressors, bool intercept, Index rows, Index columns,
                         py::dict& arrays, Order order) {
  Outputs outputs{.fields = fields, .plane_size = rows * columns};
  const py::dtype real = py::dtype::of<double>();
  for_each_field(fields, [&](Field field) {
    py::array array = allocate(kFields[field].traits & kCount ? py::dtype::of<Index>() : real,
                               plane_count(field, regressors, intercept), rows, columns, order);
    outputs.data[field] = static_cast<double*>(array.mutable_data());
    arrays[name_of(field)] = array;
  });
  return outputs;
}

void allocate_status(Index rows, Index columns, Outputs& outputs, py::dict& arrays) {
  py::array array = allocate(py::dtype::of<std::int8_t>(), 1, rows, columns);
  outputs.status = static_cast<std::int8_t*>(array.mutable_data());
  arrays["status"_name] = array;
}

}  // namespace lw
