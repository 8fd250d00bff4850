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
        stream_(keeping_sse(model_), timeline, panel.targets),
        has_clock_(timeline.clock),
        has_decay_clock_(timeline.decay_clock) {}

  py::dict advance(py::handle kept, Index first, int threads) {
    const Stream::History history = read_history(kept);
    const Index rows = history.panel.rows - first;
    py::dict arrays;
    Outputs outputs =
        allocate_outputs(fields_, model_.regressors, model_.intercept, rows, targets_, arrays);
    allocate_status(rows, targets_, outputs, arrays);
    {
      const WithoutGil released;
      stream_.advance(history, first, outputs, released.threads(threads));
    }
    return arrays;
  }

  void replay(py::handle kept, int threads) {
    const Stream::History history = read_history(kept);
    const auto first = kept.attr("counted"_name).cast<Index>();
    const WithoutGil released;
    stream_.replay(history, first, released.threads(threads));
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
  Stream::History read_history(py::handle kept) const {
    Stream::History history{read_panel(kept.attr("buffers"_name)), nullptr, nullptr, nullptr};
    history.panel.rows = kept.attr("rows"_name).cast<Index>();
    if (has_clock_) history.clock = read_clock(kept.attr("stamps"_name).attr("clock"_name));
    if (has_decay_clock_)
      history.decay_clock = read_clock(kept.attr("stamps"_name).attr("decay_clock"_name));
    if (fields_ & only_field(kResidOos))
      history.times = read_clock(kept.attr("stamps"_name).attr("times"_name));
    return history;
  }

  FieldSet fields_;
  Model model_;
  Index targets_;
  Stream stream_;
  bool has_clock_, has_decay_clock_;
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
