#include "bindings/stream.hpp"

namespace lw {
namespace {

// So that a saved head has the same fields whatever is reported.
Model keeping_sse(Model model) {
  model.with_sse = true;
  return model;
}

}  // namespace

BoundStream::BoundStream(const Panel& panel, const Timeline& timeline, const Options& options,
                         FieldSet fields)
    : model_(options, panel.regressors, timeline.halflife, timeline.window, fields, true),
      targets_(panel.targets),
      stream_(keeping_sse(model_), timeline, panel.targets),
      has_clock_(timeline.clock),
      has_decay_clock_(timeline.decay_clock) {}

Outputs BoundStream::allocate(Index rows, py::dict& arrays) const {
  Outputs outputs =
      allocate_outputs(model_.fields, model_.regressors, model_.intercept, rows, targets_, arrays);
  allocate_status(rows, targets_, outputs, arrays);
  return outputs;
}

py::dict BoundStream::advance(py::handle kept, Index first, py::handle threads) {
  const Stream::History history = read_history(kept);
  py::dict arrays;
  const Outputs outputs = allocate(history.panel.rows - first, arrays);
  const int count = threads_for(history.panel.rows - first, threads);
  {
    const WithoutGil released;
    stream_.advance(history, first, outputs, released.threads(count));
  }
  return arrays;
}

void BoundStream::replay(py::handle kept, py::handle threads) {
  const Stream::History history = read_history(kept);
  const auto first = kept.attr("counted"_name).cast<Index>();
  const int count = threads_for(history.panel.rows - first, threads);
  const WithoutGil released;
  stream_.replay(history, first, released.threads(count));
}

int BoundStream::threads_for(Index rows, py::handle threads) const {
  return read_threads(threads, double(rows) * targets_ * model_.regressors * model_.regressors);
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
  if (has_clock_) history.clock = read_clock(stamps.attr("clock"_name));
  if (has_decay_clock_) history.decay_clock = read_clock(stamps.attr("decay_clock"_name));
  if (model_.wants(kResidOos)) history.times = read_clock(stamps.attr("times"_name));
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
