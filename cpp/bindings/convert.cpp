#include "bindings/convert.hpp"

namespace lw {
namespace {

// pybind11's cast would keep each string alive, which shows in a small call.
std::string_view text_of(py::handle string) {
  Py_ssize_t size = 0;
  const char* const text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (!text) throw py::error_already_set();
  return {text, std::size_t(size)};
}

template <class Enumeration>
Enumeration choose(py::handle name, std::initializer_list<std::string_view> in_order) {
  const auto found = std::ranges::find(in_order, text_of(name));
  if (found == in_order.end()) throw py::key_error(name.cast<std::string>());
  return Enumeration(found - in_order.begin());
}

Precision read_precision(const py::tuple& float32_regressors) {
  std::vector<int> positions;
  for (std::size_t i = 0; i < float32_regressors.size(); ++i)
    positions.push_back(float32_regressors[i].cast<int>());
  return Precision(std::move(positions));
}

// Constraints have an axis of groups.
std::shared_ptr<const std::vector<Restrictions>> read_restrictions(py::handle given) {
  if (given.is_none()) return nullptr;
  const auto ridge = span_of<double>(given.attr("ridge"_name));
  const py::array constraints = given.attr("constraints"_name);
  const std::size_t size = constraints.shape(1) * constraints.shape(2);
  const auto all = std::make_shared<std::vector<Restrictions>>();
  for (Index group = 0; group < constraints.shape(0); ++group) {
    try {
      all->emplace_back(int(ridge.size()), ridge,
                        span_of<double>(constraints).subspan(group * size, size),
                        span_of<double>(given.attr("bounds"_name)));
    } catch (const std::invalid_argument& error) {
      if (constraints.shape(0) == 1) throw;
      throw py::value_error(error.what() + (" in the group at position " + std::to_string(group)));
    }
  }
  return all;
}

}  // namespace

Panel read_panel(py::handle panel) {
  const py::array y = panel.attr("y"_name);
  const py::object x = panel.attr("x"_name);
  Panel read{view(y, 2), {}, view(panel.attr("weights"_name), 2), y.shape(0), y.shape(1)};
  if (py::array::check_(x)) {
    read.x.whole = view(x, 3), read.regressors = int(py::reinterpret_borrow<py::array>(x).shape(2));
    return read;
  }
  const auto columns = std::make_shared<std::vector<Strided>>();
  for (const py::handle column : x.attr("columns"_name)) columns->push_back(view(column, 2));
  read.x.columns = columns, read.regressors = int(columns->size());
  return read;
}

Options read_options(py::handle options) {
  return {
      .intercept = options.attr("intercept"_name).cast<bool>(),
      .min_obs = options.attr("min_obs"_name).cast<double>(),
      .cov = choose<CovarianceKind>(options.attr("cov"_name), {"classical", "HC0", "HC1", "HC2",
                                                               "HC3", "HAC", "cluster", "known"}),
      .hac_lags = options.attr("hac_lags"_name).cast<std::optional<Index>>().value_or(0),
      .method = read_method(options.attr("method"_name)),
      .singular = choose<Singular>(options.attr("singular"_name), {"nan", "min_norm", "drop"}),
      .window_weights = span_of<double>(options.attr("window_weights"_name)).data(),
      .degree = options.attr("degree"_name).cast<std::optional<int>>(),
      .x_origin = options.attr("x_origin"_name).cast<double>(),
      .precision = read_precision(options.attr("float32_regressors"_name)),
      .restrictions = read_restrictions(options.attr("restrictions"_name)),
  };
}

void check_feasible(py::handle restrictions) {
  if (py::array(restrictions.attr("constraints"_name)).size() > 0) read_restrictions(restrictions);
}

Grouping read_grouping(py::handle grouping) {
  return {.order = read_indices(grouping.attr("order"_name)),
          .edges = span_of<Index>(grouping.attr("edges"_name)),
          .positions = read_indices(grouping.attr("positions"_name))};
}

Keys read_keys(py::handle codes) {
  if (codes.is_none()) return {};
  const auto array = py::reinterpret_borrow<py::array>(codes);
  const auto all = span_of<Index>(codes);
  Index least = 0, most = Keys::kNull;
  for (const Index code : all) {
    least = std::min(least, code);
    most = std::max(most, code);
  }
  return {all.data(), array.shape(0), array.shape(1), most + 1, least == Keys::kNull};
}

const Index* read_indices(py::handle array) { return span_of<Index>(array).data(); }

Ticks read_ticks(py::handle array) {
  if (array.is_none()) return {};
  if (Contiguous<std::int16_t>::check_(array)) return span_of<std::int16_t>(array).data();
  if (Contiguous<std::int32_t>::check_(array)) return span_of<std::int32_t>(array).data();
  return read_indices(array);
}

Timeline read_timeline(py::handle timeline) {
  const py::object clock = timeline.attr("clock"_name), kept = timeline.attr("kept"_name);
  const auto window = timeline.attr("window"_name).cast<std::optional<std::uint64_t>>().value_or(0);
  return {.grouping = read_grouping(timeline.attr("grouping"_name)),
          .window = clock.is_none() ? Index(window) : 0,
          .duration = clock.is_none() ? 0 : window,
          .clock = read_ticks(clock),
          .halflife = timeline.attr("halflife"_name).cast<std::optional<double>>().value_or(0),
          .decay_clock = read_ticks(timeline.attr("decay_clock"_name)),
          .times = read_ticks(timeline.attr("times"_name)),
          .keeps_all = kept.is_none(),
          .kept = span_of<Index>(kept),
          .slots = read_indices(timeline.attr("slots"_name)),
          .sources = read_indices(timeline.attr("sources"_name))};
}

int read_threads(py::handle threads, double nanoseconds) {
  if (PyLong_Check(threads.ptr())) return threads.cast<int>();
  return Threads::are_worthwhile(nanoseconds) ? threads().cast<int>() : 1;
}

Method read_method(py::handle name) { return choose<Method>(name, {"auto", "qr", "svd"}); }

FieldSet read_fields(py::handle names) {
  FieldSet set = 0;
  for (const py::handle name : names) {
    const auto found = std::ranges::find(kFields, text_of(name), &FieldEntry::name);
    if (found == std::end(kFields)) throw py::key_error(name.cast<std::string>());
    set |= only_field(int(found - kFields));
  }
  return set;
}

}  // namespace lw
