// A stream's usual update: one row of numbers, shaped like the last. It goes into the spare room of
// the history's buffers.
#include <utility>

#include "base/paths.hpp"
#include "bindings/fast_call.hpp"
#include "bindings/row_values.hpp"
#include "bindings/stream.hpp"

namespace lw {
namespace {

// One row's entries in the history's Timestamps.
struct Stamps {
  Index ticks = kUntimed, clock = 0, decay_clock = 0;
};

// Once `take` has looked at the state, it keeps the GIL and runs no Python. So it needs no lock.
class FastUpdater {
 public:
  // It takes rows like these. read_time(time) gives the fields of Stamps, or None to decline.
  FastUpdater(py::object stream, py::object history, py::handle y_row, py::handle x_row,
              py::handle weights, py::object read_time)
      : owners_(py::make_tuple(stream, history)),
        stream_(stream.cast<BoundStream&>()),
        history_(stream_.read_history(history)),
        times_(const_cast<Index*>(read_indices(history.attr("stamps").attr("times")))),
        y_shape_(RowValues(y_row).shape()),
        x_shape_(RowValues(x_row).shape()),
        read_time_(read_time),
        end_(py::len(history.attr("stamps").attr("times"))) {
    if (!y_shape_ || !x_shape_ || !are_like_last(RowValues(weights))) end_ = 0;
    const py::object last = history.attr("last");
    if (last.is_none()) return;
    ticks_ = last.attr("ticks").cast<Index>();
    counts_integers_ = last.attr("family").cast<std::string>() == "integers";
  }

  // The results, or None for a row that it leaves to the checks of the Python layer.
  py::object take(py::handle y_row, py::handle x_row, py::handle given_weights, py::handle time) {
    const Stamps stamps = time.is_none() ? Stamps() : read_stamps(time);
    const RowValues y(y_row), x(x_row), weights(given_weights);
    if (y.shape() != y_shape_ || x.shape() != x_shape_ || !are_like_last(weights))
      return py::none();
    Stream& stream = stream_.stream();
    const Model& model = stream.model();
    if (x.is_float32() && model.precision.float32_count() < model.regressors) return py::none();
    py::dict arrays;
    const Outputs outputs = stream_.allocate(1, arrays);

    const Index row = history_.panel.rows;
    const bool needs_time = !time.is_none() || history_.clock || history_.decay_clock;
    if (row >= end_ || (needs_time && stamps.ticks <= ticks_)) return py::none();
    if (!write_weights(weights)) return py::none();
    write_row(y, x, stamps);
    Stream::History after = history_;
    ++after.panel.rows;
    if (!stream.suits_quick_update(after)) return py::none();

    note_path<"quick updates">();
    const Index end = std::exchange(end_, 0);
    has_failed_ = true;  // if memory runs out
    stream.advance(after, row, outputs, {});
    has_failed_ = false, end_ = end, ++history_.panel.rows;
    if (!time.is_none()) ticks_ = stamps.ticks, time_ = py::reinterpret_borrow<py::object>(time);
    return arrays;
  }

  // The history's rows, and the latest time that it took, if any, as given and in ticks.
  py::tuple progress() const { return py::make_tuple(history_.panel.rows, time_, ticks_); }

  // Returns whether the stream's factors hold exactly those rows.
  bool stop() {
    end_ = 0;
    return !has_failed_;
  }

 private:
  // Untimed for a time of another kind than the last.
  Stamps read_stamps(py::handle time) const {
    if (!PyLong_CheckExact(time.ptr())) {
      const py::object read = read_time_(time);
      if (read.is_none()) return {};
      const auto [ticks, clock, decay_clock] = read.cast<std::tuple<Index, Index, Index>>();
      return {ticks, clock, decay_clock};
    }
    int overflows = 0;
    const Index ticks = PyLong_AsLongLongAndOverflow(time.ptr(), &overflows);
    if (!counts_integers_ || overflows || ticks >= kFarthestTicks) return {};
    return {ticks, ticks, ticks};
  }

  // None, one for all targets, or one for each where the history has room for those.
  bool are_like_last(const RowValues& weights) const {
    if (!weights.shape()) return false;
    const Panel& panel = history_.panel;
    const bool has_room = panel.weights.stride[1] != 0 || panel.targets == 1;
    return weights.shape()->axes <= 0 || (weights.shape() == y_shape_ && has_room);
  }

  // In the row after the last.
  double& entry(const Strided& buffer, Index target, Index k = 0) const {
    const char* const address = buffer.address(history_.panel.rows, target, k);
    return *reinterpret_cast<double*>(const_cast<char*>(address));
  }

  // False if any is negative or infinite.
  bool write_weights(const RowValues& weights) const {
    const Panel& panel = history_.panel;
    const bool are_given = weights.shape()->axes != RowShape::kNone;
    const Index count = panel.weights.stride[1] == 0 ? 1 : panel.targets;
    for (Index target = 0; target < count; ++target) {
      const double weight = are_given ? weights(0, target) : 1;
      if (weight < 0 || weight == kInfinity) return false;
      entry(panel.weights, target) = weight;
    }
    return true;
  }

  void write_row(const RowValues& y, const RowValues& x, const Stamps& stamps) const {
    const Panel& panel = history_.panel;
    for (Index target = 0; target < panel.targets; ++target) {
      entry(panel.y, target) = y(0, target);
      for (int k = 0; k < panel.regressors && (target == 0 || !panel.x.is_shared()); ++k)
        entry(panel.x.whole, target, k) = x(target, k);
    }
    times_[panel.rows] = stamps.ticks;
    // Where wall clocks were put back, these wait for them to catch up.
    const auto append = [row = panel.rows](const Index* clock, Index ticks) {
      if (clock) const_cast<Index*>(clock)[row] = std::max(ticks, clock[row - 1]);
    };
    append(history_.clock, stamps.clock);
    append(history_.decay_clock, stamps.decay_clock);
  }

  static constexpr Index kFarthestTicks = Index(1) << 62;

  py::object owners_;
  BoundStream& stream_;
  Stream::History history_;
  Index* times_;
  std::optional<RowShape> y_shape_, x_shape_;
  py::object read_time_, time_ = py::none();
  Index end_, ticks_ = kUntimed;
  bool counts_integers_ = false, has_failed_ = false;
};

// `self` is a tuple of a capsule with the updater's address, and the object that owns the updater.
py::object take(PyObject* self, PyObject* const* given) {
  void* const updater = PyCapsule_GetPointer(PyTuple_GET_ITEM(self, 0), nullptr);
  return static_cast<FastUpdater*>(updater)->take(given[0], given[1], given[2], given[3]);
}

py::object bind_take(py::handle updater) {
  const py::capsule address(updater.cast<FastUpdater*>());
  return fast_function<take, 4>("take", py::make_tuple(address, updater));
}

}  // namespace

void bind_fast_updater(py::module_& module) {
  find_float32_type();
  py::class_<FastUpdater>(module, "FastUpdater", py::module_local())
      .def(py::init<py::object, py::object, py::handle, py::handle, py::handle, py::object>())
      .def_property_readonly("take", &bind_take)
      .def("progress", &FastUpdater::progress)
      .def("stop", &FastUpdater::stop);
}

}  // namespace lw
