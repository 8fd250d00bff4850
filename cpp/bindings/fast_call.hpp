// For calls of about a microsecond, in which pybind11's dispatch would take a tenth.
#pragma once

#include <pybind11/pybind11.h>

namespace lw {

// A Python function of `kCount` positional arguments that calls kFunction(self, arguments).
template <auto kFunction, int kCount>
pybind11::object fast_function(const char* name, pybind11::handle self) {
  const auto call = +[](PyObject* self, PyObject* const* arguments, Py_ssize_t count) -> PyObject* {
    try {
      if (count == kCount) return kFunction(self, arguments).release().ptr();
      PyErr_SetString(PyExc_TypeError, "wrong number of arguments");
    } catch (pybind11::error_already_set& error) {
      error.restore();
    } catch (const std::bad_alloc&) {
      PyErr_NoMemory();
    } catch (const std::exception& error) {
      PyErr_SetString(PyExc_RuntimeError, error.what());
    }
    return nullptr;
  };
  static PyMethodDef definition{name, PyCFunction(reinterpret_cast<void (*)()>(call)),
                                METH_FASTCALL, nullptr};
  PyObject* const function = PyCFunction_New(&definition, self.ptr());
  if (!function) throw pybind11::error_already_set();
  return pybind11::reinterpret_steal<pybind11::object>(function);
}

}  // namespace lw
