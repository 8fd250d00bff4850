#include "rolling/stream.hpp"

#include "bindings/records.hpp"

namespace lw {
namespace {

// So that a saved head has the same fields whatever is reported.
Model keeping_sse(Model model) {
  model.with_sse = true;
  return model;
}

// The Python layer holds a lock around every call.
class BoundStream {
 public:
  BoundStream(const Panel& panel, const Timeline& timeline, const Options& options, FieldSet fields)
      : fields_(fields),
        model_(options, panel.regressors, timeline.halflife, timeline.window, fields, true),
        targets_(panel.targets),
        stream_(keeping_sse(model_), panel.targets) {}

  py::dict advance(py::handle panel, Index first, int threads) {
    const Panel history = read_panel(panel);
    py::dict arrays;
    Outputs outputs = allocate_outputs(fields_, model_.regressors, model_.intercept,
                                       history.rows - first, targets_, arrays);
    allocate_status(history.rows - first, targets_, outputs, arrays);
    {
      const WithoutGil released;
      stream_.advance(history, first, outputs, released.threads(threads));
    }
    return arrays;
  }

  void replay(py::handle panel, int threads) {
    const Panel history = read_panel(panel);
    const WithoutGil released;
    stream_.replay(history, released.threads(threads));
  }

  py::dict save() {
    py::dict saved;
    for (const auto& [name, values] : stream_.save()) {
      saved[py::str(name)] = Contiguous<double>(values.size(), values.data());
    }
    return saved;
  }

  void load(const std::map<std::string, Contiguous<double>>& arrays) {
    Stream::Saved saved;
    for (const auto& [name, array] : arrays)
      saved[name].assign(array.data(), array.data() + array.size());
    stream_.load(saved);
  }

 private:
  FieldSet fields_;
  Model model_;
  Index targets_;
  Stream stream_;
};

}  // namespace

void bind_stream(py::module_& module) {
  py::class_<BoundStream>(module, "Stream", py::module_local())
      .def(py::init([](py::handle problem, py::handle field_names) {
        return new BoundStream(
            read_panel(problem.attr("panel"_name)), read_timeline(problem.attr("timeline"_name)),
            read_options(problem.attr("options"_name)), read_fields(field_names));
      }))
      .def("advance", &BoundStream::advance)
      .def("replay", &BoundStream::replay)
      .def("save", &BoundStream::save)
      .def("load", &BoundStream::load);
}

}  // namespace lw
