#include "bindings/stream.hpp"

namespace lw {

BoundStream::BoundStream(const Panel& panel, const Timeline& timeline, const Options& options,
                         FieldSet fields)
    : stream_(panel, timeline, options, fields),
      has_clock_(bool(timeline.clock)),
      has_decay_clock_(bool(timeline.decay_clock)) {}

Outputs BoundStream::allocate(Index rows, py::dict& arrays) const {
  const Model& model = stream_.model();
  Outputs outputs = allocate_outputs(model.fields, model.regressors, model.intercept, rows,
                                     stream_.targets(), arrays);
  allocate_status(rows, stream_.targets(), outputs, arrays);
  return outputs;
}

py::dict BoundStream::advance(py::handle kept, Index first, py::handle threads) {
  const Stream::History history = read_history(kept);
  py::dict arrays;
  const Outputs outputs = allocate(history.panel.rows - first, arrays);
  const int count = read_threads(threads, stream_.nanoseconds_to_take(history.panel.rows - first));
  {
    const WithoutGil released;
    stream_.advance(history, first, outputs, released.threads(count));
  }
  return arrays;
}

void BoundStream::replay(py::handle kept, py::handle threads) {
  const Stream::History history = read_history(kept);
  const auto first = kept.attr("counted"_name).cast<Index>();
  const int count = read_threads(threads, stream_.nanoseconds_to_take(history.panel.rows - first));
  const WithoutGil released;
  stream_.replay(history, first, released.threads(count));
}

py::list BoundStream::save() {
  py::list sets;
  for (const Stream::Saved& set : stream_.save()) {
    py::dict arrays;
    for (const auto& [name, values] : set)
      arrays[py::str(name)] = Contiguous<double>(values.size(), values.data());
    sets.append(arrays);
  }
  return sets;
}

void BoundStream::load(const std::vector<std::map<std::string, Contiguous<double>>>& sets) {
  std::vector<Stream::Saved> saved;
  for (const auto& arrays : sets) {
    Stream::Saved& set = saved.emplace_back();
    for (const auto& [name, array] : arrays)
      set[name].assign(array.data(), array.data() + array.size());
  }
  stream_.load(saved);
}

Stream::History BoundStream::read_history(py::handle kept) const {
  Stream::History history{read_panel(kept.attr("buffers"_name)), nullptr, nullptr, nullptr};
  history.panel.rows = kept.attr("rows"_name).cast<Index>();
  const py::object stamps = kept.attr("stamps"_name);
  if (has_clock_) history.clock = read_indices(stamps.attr("clock"_name));
  if (has_decay_clock_) history.decay_clock = read_indices(stamps.attr("decay_clock"_name));
  if (stream_.model().wants(kResidOos)) history.times = read_indices(stamps.attr("times"_name));
  return history;
}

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
  bind_fast_updater(module);
}

}  // namespace lw
