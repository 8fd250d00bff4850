#include <pybind11/complex.h>

#include "base/paths.hpp"
#include "bindings/convert.hpp"
#include "bindings/fast_call.hpp"
#include "lstsq/crossovers.hpp"
#include "lstsq/stack.hpp"

namespace lw {
namespace {

bool is_complex(const py::array& array) { return array.dtype().kind() == 'c'; }

// The last two axes.
Strided view_matrix(const py::array& array) {
  const Index part = array.itemsize() / (is_complex(array) ? 2 : 1);
  return {static_cast<const char*>(array.data()),
          part == sizeof(float),
          {array.strides(array.ndim() - 2), array.strides(array.ndim() - 1), part}};
}

// `a`, `b` and `root_weights` have the same leading axes.
Stack read_stack(const py::array& a, const py::array& b, const OptionalArray& root_weights,
                 bool needs_values) {
  const Index axes = a.ndim() - 2;
  Stack stack;
  stack.first = {.a = view_matrix(a),
                 .b = view_matrix(b),
                 .root_weights = {},
                 .rows = a.shape(axes),
                 .columns = a.shape(axes + 1),
                 .sides = b.shape(axes + 1),
                 .complex = is_complex(a),
                 .needs_values = needs_values};
  if (root_weights) {
    stack.first.root_weights = {.data = static_cast<const char*>(root_weights->data()),
                                .stride = {root_weights->strides(axes)}};
  }
  for (Index axis = 0; axis < axes; ++axis) {
    stack.axes.push_back({.length = a.shape(axis),
                          .a_stride = a.strides(axis),
                          .b_stride = b.strides(axis),
                          .weights_stride = root_weights ? root_weights->strides(axis) : 0});
  }
  return stack;
}

// The results flatten the leading axes. Returns None for a matrix that is better left to LAPACK,
// unless the caller `insists`.
py::object lstsq(const py::array& a, const py::array& b, const OptionalArray& root_weights,
                 double rcond, py::handle method_name, py::handle threads, bool needs_values,
                 bool insists) {
  const Method method = read_method(method_name);
  const Stack stack = read_stack(a, b, root_weights, needs_values);
  const System& shape = stack.first;
  if (method == Method::kAuto && stack.axes.empty() && !insists && suits_lapack(shape, rcond))
    return py::none();

  Contiguous<double> x({stack.size(), shape.x_size()});
  Contiguous<double> residuals({stack.size(), shape.sides});
  Contiguous<double> values({stack.size(), shape.value_count()});
  Contiguous<std::int32_t> ranks(stack.size());
  const StackSolutions solutions{
      .first = {x.mutable_data(), residuals.mutable_data(), values.mutable_data()},
      .ranks = ranks.mutable_data()};
  const int count = read_threads(threads, nanoseconds_to_solve(stack));
  {
    const WithoutGil released;
    solve_stack(stack, rcond, method, solutions, released.threads(count));
  }
  return py::make_tuple(x, residuals, ranks, values);
}

// Makes a wide matrix its transpose, whose pseudo-inverse is the transpose of its own. Returns
// where that goes.
InverseView stand_up(System& system, double* inverse) {
  const Index parts = system.parts(), row_step = system.rows * parts;
  if (system.rows >= system.columns) return {inverse, row_step, parts};
  system = system.transposed();
  return {inverse, parts, row_step};
}

// The pseudo-inverses of matrices that are not empty, flattened and with complex entries as pairs,
// and their ranks. Returns None for an `rcond` that only LAPACK takes.
py::object pinv(const py::array& a, double rcond, py::handle threads) {
  Stack stack = read_stack(a, a, {}, true);
  System& shape = stack.first;
  shape.sides = 0;
  if (rcond < kLeastRcond) return py::none();
  Contiguous<double> inverses(a.size() * shape.parts());
  Contiguous<std::int32_t> ranks(stack.size());
  const StackInverses results{stand_up(shape, inverses.mutable_data()), ranks.mutable_data()};
  const int count = read_threads(threads, nanoseconds_to_solve(stack));
  {
    const WithoutGil released;
    invert_stack(stack, rcond, results, released.threads(count));
  }
  return py::make_tuple(inverses, ranks);
}

// Set at import, since a static that runs Python could deadlock on the GIL.
py::handle float64_dtype, float32_dtype, complex128_dtype, complex64_dtype;
std::array<py::handle, kTooManySmallColumns> ranks;  // as NumPy's scalars

// Whether it is a number, or lists of them to that depth.
bool is_plain(py::handle item, int depth, Index& count) {
  if (PyFloat_Check(item.ptr()) || PyLong_CheckExact(item.ptr()))
    return ++count <= kTooManySmallEntries;
  if (depth == 0 || !(PyList_CheckExact(item.ptr()) || PyTuple_CheckExact(item.ptr())))
    return false;
  const std::span parts(PySequence_Fast_ITEMS(item.ptr()), PySequence_Fast_GET_SIZE(item.ptr()));
  return std::ranges::all_of(parts,
                             [&](PyObject* part) { return is_plain(part, depth - 1, count); });
}

// An array of real or complex numbers in either precision, or a null object.
py::object as_small_floats(py::handle object) {
  Index count = 0;
  if (py::type::handle_of(object).is(ndarray_type)) {
    const auto array = py::reinterpret_borrow<py::array>(object);
    const py::dtype type = array.dtype();
    if (type.is(float64_dtype) || type.is(float32_dtype)) return array;
    if (type.is(complex128_dtype) || type.is(complex64_dtype)) return array;
    if (std::string_view("biu").find(type.kind()) == std::string_view::npos ||
        array.size() > kTooManySmallEntries)
      return {};
  } else if (!is_plain(object, 2, count)) {
    return {};
  }
  return py::array_t<double>::ensure(object);
}

bool are_defaults(py::handle weights, py::handle method, py::handle threads) {
  return weights.is_none() && method.equal("auto"_name) &&
         (threads.is_none() || (PyLong_CheckExact(threads.ptr()) && threads > py::int_(0)));
}

// Absent for a type that is left to Python's checks.
std::optional<double> read_rcond(py::handle rcond, const System& system) {
  if (rcond.is_none()) return effective_rcond({}, system);
  if (PyFloat_Check(rcond.ptr())) return effective_rcond(PyFloat_AS_DOUBLE(rcond.ptr()), system);
  if (PyLong_CheckExact(rcond.ptr())) return effective_rcond(0.0, system);  // none is within (0, 1)
  return {};
}

// Stored is the type of a real number of the results, and Entry that of one of x.
template <class Stored, class Entry = Stored>
py::object solve_small(const System& system, double cutoff, bool is_vector) {
  note_path<"small lstsq">();
  const Index count = system.value_count();
  const Index x_size = system.x_size();
  std::vector<double> all(x_size + system.sides + count);
  const Solution solution{all.data(), all.data() + x_size, all.data() + x_size + system.sides};
  const Index rank = LeastSquares(cutoff, Method::kAuto).solve(system, solution, {});
  const auto filled = [](auto array, const double* from) {
    std::copy_n(from, array.nbytes() / sizeof(Stored),
                reinterpret_cast<Stored*>(array.mutable_data()));
    return array;
  };
  const bool has_residuals = rank == system.columns && system.rows > rank;
  return py::make_tuple(
      filled(is_vector ? Contiguous<Entry>(system.columns)
                       : Contiguous<Entry>({system.columns, system.sides}),
             solution.x),
      filled(Contiguous<Stored>(has_residuals ? system.sides : 0), solution.residuals), ranks[rank],
      filled(Contiguous<Stored>(count), solution.singular_values));
}

// The whole of a call on a small system, where Python's checks would cost more than the
// solution. Returns None for anything else.
py::object small_lstsq(py::handle a_object, py::handle b_object, py::handle rcond,
                       py::handle weights, py::handle method, py::handle threads) {
  if (!are_defaults(weights, method, threads)) return py::none();
  const py::object a_floats = as_small_floats(a_object), b_floats = as_small_floats(b_object);
  if (!a_floats || !b_floats) return py::none();
  const auto a = py::reinterpret_borrow<py::array>(a_floats),
             b = py::reinterpret_borrow<py::array>(b_floats);
  if (a.ndim() != 2 || b.ndim() < 1 || b.ndim() > 2 || a.shape(0) != b.shape(0)) return py::none();
  const bool complex = is_complex(a), is_vector = b.ndim() == 1;
  if (complex != is_complex(b)) return py::none();
  const Index part = b.itemsize() / (complex ? 2 : 1);
  const Strided sides{static_cast<const char*>(b.data()),
                      part == sizeof(float),
                      {b.strides(0), is_vector ? 0 : b.strides(1), part}};
  const System system{view_matrix(a), sides, {}, a.shape(0), a.shape(1), is_vector ? 1 : b.shape(1),
                      complex};
  const std::optional<double> cutoff = read_rcond(rcond, system);
  if (!cutoff || !is_small(system, *cutoff)) return py::none();
  const bool is_single = system.a.single && sides.single;
  if (complex && is_single)
    return solve_small<float, std::complex<float>>(system, *cutoff, is_vector);
  if (complex) return solve_small<double, std::complex<double>>(system, *cutoff, is_vector);
  if (is_single) return solve_small<float>(system, *cutoff, is_vector);
  return solve_small<double>(system, *cutoff, is_vector);
}

// Likewise for one small matrix of float64, and a float within (0, 1).
py::object small_pinv(py::handle a_object, py::handle rcond) {
  if (!py::type::handle_of(a_object).is(ndarray_type) || !PyFloat_Check(rcond.ptr()))
    return py::none();
  const auto a = py::reinterpret_borrow<py::array>(a_object);
  if (a.ndim() != 2 || !a.dtype().is(float64_dtype)) return py::none();
  System system{view_matrix(a), {}, {}, a.shape(0), a.shape(1)};
  const double cutoff = PyFloat_AS_DOUBLE(rcond.ptr());
  if (!(cutoff < 1) || !is_small(system, cutoff)) return py::none();
  note_path<"small pinv">();
  Contiguous<double> inverse({system.columns, system.rows});
  const InverseView view = stand_up(system, inverse.mutable_data());
  LeastSquares(cutoff, Method::kAuto).solve(system, view, {});
  return inverse;
}

py::object try_small_lstsq(PyObject*, PyObject* const* given) {
  try {
    return small_lstsq(given[0], given[1], given[2], given[3], given[4], given[5]);
  } catch (const std::domain_error&) {
    return py::none();  // the full call raises it as a LinAlgError
  }
}

py::object try_small_pinv(PyObject*, PyObject* const* given) {
  try {
    return small_pinv(given[0], given[1]);
  } catch (const std::domain_error&) {
    return py::none();
  }
}

}  // namespace

void bind_lstsq(py::module_& module) {
  const py::module_ numpy = py::module_::import("numpy");
  float64_dtype = py::dtype::of<double>().release();
  float32_dtype = py::dtype::of<float>().release();
  complex128_dtype = py::dtype::of<std::complex<double>>().release();
  complex64_dtype = py::dtype::of<std::complex<float>>().release();
  for (std::size_t rank = 0; rank < ranks.size(); ++rank)
    ranks[rank] = numpy.attr("intc")(rank).release();
  module.def("lstsq", &lstsq);
  module.attr("small_lstsq") = fast_function<try_small_lstsq, 6>("small_lstsq", module);
  module.def("pinv", &pinv);
  module.attr("small_pinv") = fast_function<try_small_pinv, 2>("small_pinv", module);
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const std::domain_error& error) {
      py::set_error(py::module_::import("numpy.linalg").attr("LinAlgError"), error.what());
    }
  });
}

}  // namespace lw
