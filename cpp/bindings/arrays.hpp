// Between NumPy arrays and the core's views. The Python layer has checked what users passed.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "base/letters.hpp"
#include "bindings/gil.hpp"
#include "model/outputs.hpp"
#include "model/panel.hpp"

namespace lw {

namespace py = pybind11;

// A Python string that is made once. Making it for each look-up would show in small calls.
template <Letters kName>
py::handle operator""_name() {
  static PyObject* const interned = PyUnicode_InternFromString(kName.text);
  return interned;
}

template <class T>
using Contiguous = py::array_t<T, py::array::c_style>;
using OptionalArray = std::optional<py::array>;

// Never converts, since a converted copy would not outlive this call. None gives an empty span.
template <class T>
std::span<const T> span_of(py::handle object) {
  if (object.is_none()) return {};
  if (!Contiguous<T>::check_(object)) throw py::type_error("the core takes contiguous arrays");
  const auto array = py::reinterpret_borrow<Contiguous<T>>(object);
  return {array.data(), std::size_t(array.size())};
}

inline py::handle ndarray_type;  // set at import

// Axes of length one repeat. None gives an absent view.
Strided view(py::handle array, int axes);

// How a plane lies in memory.
enum class Order { kByRow, kByColumn };

// Allocates the fields, each as (plane, rows, columns), and enters them in `arrays`.
Outputs allocate_outputs(FieldSet fields, int regressors, bool intercept, Index rows, Index columns,
                         py::dict& arrays, Order order = Order::kByRow);
void allocate_status(Index rows, Index columns, Outputs& outputs, py::dict& arrays);

void bind_arrow_lists(py::module_& module);
void bind_groups(py::module_& module);
void bind_rolling(py::module_& module);
void bind_stream(py::module_& module);
void bind_ols(py::module_& module);
void bind_ols_chunks(py::module_& module);
void bind_lstsq(py::module_& module);

}  // namespace lw
