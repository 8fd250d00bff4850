#include "bindings/arrays.hpp"

namespace lw {
namespace {

Strided view(const py::array& array, int axes) {
  const py::dtype type = array.dtype();
  if (array.ndim() != axes || (type.char_() != 'd' && type.char_() != 'f')) {
    throw py::type_error("the core takes float32 or float64 arrays with all of their axes");
  }
  Strided strided{static_cast<const char*>(array.data()), type.char_() == 'f'};
  for (int axis = 0; axis < axes; ++axis) {
    strided.stride[axis] = array.shape(axis) == 1 ? 0 : array.strides(axis);
  }
  return strided;
}

// NumPy owns the memory, which gets huge pages. Large arrays start on a cache line, so that
// neighbouring tiles share none.
py::array allocate(const py::dtype& type, Index planes, Index rows, Index columns) {
  constexpr Index kLine = 64, kSmall = 1 << 12;
  const double entries = double(planes) * rows * columns;
  const Index size = type.itemsize();
  if (entries < kSmall) {
    return py::array(type, {planes, rows, columns}, {rows * columns * size, columns * size, size});
  }
  if (entries > 0x1p59) throw std::bad_alloc();
  py::array_t<char> memory(planes * rows * columns * size + kLine);
  char* const start = memory.mutable_data();
  const Index skipped = -reinterpret_cast<std::uintptr_t>(start) % kLine;
  return py::array(type, {planes, rows, columns}, start + skipped, memory);
}

}  // namespace

Panel view_panel(const py::array& y, const py::array& x, const OptionalArray& weights) {
  return {.y = view(y, 2),
          .x = view(x, 3),
          .x_low = {},
          .weights = weights ? view(*weights, 2) : Strided{},
          .rows = y.shape(0),
          .targets = y.shape(1),
          .regressors = int(x.shape(2))};
}

Grouping view_grouping(const OptionalIndices& order, const Contiguous<Index>& edges) {
  return {data_or_null(order), {edges.data(), std::size_t(edges.size())}};
}

Outputs allocate_outputs(const std::vector<std::string_view>& fields, int regressors,
                         bool intercept, Index rows, Index columns, py::dict& arrays) {
  Outputs outputs;
  outputs.plane_size = rows * columns;
  const py::dtype real = py::dtype::of<double>();
  for (const std::string_view name : fields) {
    const auto field =
        Field(std::find(kFieldNames.begin(), kFieldNames.end(), name) - kFieldNames.begin());
    if (field == kFieldCount) throw py::key_error(std::string(name));
    py::array array = allocate(field == kNobs ? py::dtype::of<Index>() : real,
                               plane_count(field, regressors, intercept), rows, columns);
    outputs.data[field] = static_cast<double*>(array.mutable_data());
    arrays[py::str(name)] = array;
  }
  return outputs;
}

void allocate_status(Index rows, Index columns, Outputs& outputs, py::dict& arrays) {
  py::array array = allocate(py::dtype::of<std::int8_t>(), 1, rows, columns);
  outputs.status = static_cast<std::int8_t*>(array.mutable_data());
  arrays["status"] = array;
}

Threads interruptible(int count) {
  return {count, [] {
            const py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
          }};
}

}  // namespace lw
