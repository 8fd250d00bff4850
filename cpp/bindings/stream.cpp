#include "rolling/stream.hpp"

#include "bindings/arrays.hpp"

namespace lw {
namespace {

// The Python layer holds a lock around every call.
class BoundStream {
 public:
  BoundStream(int regressors, Index targets, Index window, bool intercept, double min_rows,
              double halflife, std::vector<std::string> fields)
      : fields_(std::move(fields)),
        // The SSE is always kept, so that a saved head has the same fields whatever is reported.
        model_{regressors, intercept, min_rows,
               halflife,   true,      fields_ != std::vector<std::string>{"alpha", "beta"}},
        targets_(targets),
        stream_(model_, window, targets) {}

  py::dict advance(const py::array& y, const py::array& x, const OptionalArray& weights,
                   Index first, int threads) {
    const Panel history = view_panel(y, x, weights);
    py::dict arrays;
    Outputs outputs = allocate_outputs({fields_.begin(), fields_.end()}, model_.regressors,
                                       model_.intercept, history.rows - first, targets_, arrays);
    allocate_status(history.rows - first, targets_, outputs, arrays);
    {
      const py::gil_scoped_release released;
      stream_.advance(history, first, outputs, interruptible(threads));
    }
    return arrays;
  }

  void replay(const py::array& y, const py::array& x, const OptionalArray& weights, int threads) {
    const Panel history = view_panel(y, x, weights);
    const py::gil_scoped_release released;
    stream_.replay(history, interruptible(threads));
  }

  Contiguous<double> save_heads() {
    Contiguous<double> planes({stream_.head_fields(), targets_});
    stream_.save_heads(planes.mutable_data());
    return planes;
  }

  void load_heads(const Contiguous<double>& planes) {
    if (planes.size() != stream_.head_fields() * targets_) {
      throw py::value_error("the saved factors do not fit the stream's shape");
    }
    stream_.load_heads(planes.data());
  }

 private:
  std::vector<std::string> fields_;
  Model model_;
  Index targets_;
  Stream stream_;
};

}  // namespace

void bind_stream(py::module_& module) {
  py::class_<BoundStream>(module, "Stream", py::module_local())
      .def(py::init<int, Index, Index, bool, double, double, std::vector<std::string>>())
      .def("advance", &BoundStream::advance)
      .def("replay", &BoundStream::replay)
      .def("save_heads", &BoundStream::save_heads)
      .def("load_heads", &BoundStream::load_heads);
}

}  // namespace lw
