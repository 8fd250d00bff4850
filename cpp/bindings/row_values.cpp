#include "bindings/row_values.hpp"

namespace lw {
namespace {

py::handle float32_type;

std::optional<double> read_number(PyObject* given) {
  if (PyFloat_Check(given)) return PyFloat_AS_DOUBLE(given);
  if (given == Py_None) return kNaN;
  if (!PyLong_CheckExact(given)) return {};
  int overflows = 0;
  const Index whole = PyLong_AsLongLongAndOverflow(given, &overflows);
  if (overflows != 0) return {};
  return double(whole);
}

}  // namespace

RowValues::RowValues(py::handle given) {
  const py::handle type = py::type::handle_of(given);
  if (const std::optional<double> number = read_number(given.ptr())) {
    number_ = *number;
    values_.data = reinterpret_cast<const char*>(&number_);
    shape_ = RowShape{.axes = given.is_none() ? RowShape::kNone : 0};
  } else if (type.is(ndarray_type) || type.is(float32_type)) {
    read_array(py::array::ensure(given));
  } else if (PyList_CheckExact(given.ptr()) || PyTuple_CheckExact(given.ptr())) {
    read_items(given);
  }
}

void RowValues::read_items(py::handle sequence) {
  const Index count = PySequence_Fast_GET_SIZE(sequence.ptr());
  items_.resize(count);
  for (Index i = 0; i < count; ++i) {
    const std::optional<double> number = read_number(PySequence_Fast_GET_ITEM(sequence.ptr(), i));
    if (!number) return;
    items_[i] = *number;
  }
  values_ = {reinterpret_cast<const char*>(items_.data()), false, {0, sizeof(double)}};
  shape_ = RowShape{.axes = 1, .sizes = {count}};
}

void RowValues::read_array(const py::array& array) {
  const bool holds_floats = py::array_t<double>::check_(array) || py::array_t<float>::check_(array);
  if (!holds_floats || array.ndim() > 2) return;
  RowShape shape{.axes = int(array.ndim())};
  std::copy_n(array.shape(), shape.axes, shape.sizes.begin());
  values_ = {static_cast<const char*>(array.data()), array.itemsize() == sizeof(float)};
  std::copy_n(array.strides(), shape.axes, values_.stride + 2 - shape.axes);
  owner_ = array;
  shape_ = shape;
}

void find_float32_type() {
  float32_type = py::object(py::module_::import("numpy").attr("float32")).release();
}

}  // namespace lw
