#include "bindings/convert.hpp"
#include "bindings/key_columns.hpp"
#include "groups/clocks.hpp"
#include "groups/time_order.hpp"

namespace lw {
namespace {

// The array takes the memory over. None if there is none.
template <class T>
py::object to_numpy(Owned<T>&& values) {
  if (!values.data()) return py::none();
  auto owner = std::make_unique<Owned<T>>(std::move(values));
  const py::capsule base(owner.get(), [](void* owned) { delete static_cast<Owned<T>*>(owned); });
  const Owned<T>* const kept = owner.release();
  return py::array_t<T>(kept->size(), kept->data(), base);
}

// Returns work(threads), for some passes over so many rows.
auto without_gil(py::handle threads, Index rows, auto work) {
  const int count = read_threads(threads, nanoseconds_to_pass(rows));
  const WithoutGil released;
  return work(released.threads(count));
}

Runs read_runs(py::handle runs) {
  return {read_indices(runs.attr("starts"_name)), span_of<Code>(runs.attr("codes"_name))};
}

py::dict number_keys_of(const py::list& given, Index rows, py::handle threads) {
  KeyColumns keys(given);
  const auto number = [&](Threads some) { return number_keys(keys.columns(), rows, some); };
  Numbering numbering;
  if (keys.holds_objects()) {
    numbering = number(threads_with_gil(read_threads(threads, nanoseconds_to_pass(rows))));
  } else {
    numbering = without_gil(threads, rows, number);
  }
  py::dict found;
  found["starts"_name] = to_numpy(std::move(numbering.starts));
  found["codes"_name] = to_numpy(std::move(numbering.codes));
  found["first_rows"_name] = to_numpy(std::move(numbering.first_rows));
  found["need_comparing"_name] = keys.need_comparing();
  return found;
}

void spread_numbers(py::handle given, py::handle numbers, py::array of_rows, py::handle threads) {
  const Runs runs = read_runs(given);
  const Index* const of_codes = read_indices(numbers);
  auto* const to = static_cast<Index*>(of_rows.mutable_data());
  assert(std::ssize(span_of<Index>(of_rows)) == runs.rows());
  without_gil(threads, runs.rows(),
              [&](Threads some) { numbers_of_rows(runs, of_codes, to, some); });
}

py::dict as_fields(SortedRows sorted) {
  py::dict fields;
  fields["order"_name] = to_numpy(std::move(sorted.order));
  fields["positions"_name] = to_numpy(std::move(sorted.positions));
  fields["edges"_name] = to_numpy(std::move(sorted.edges));
  return fields;
}

py::dict sort_runs(py::handle given, py::handle groups, py::handle threads) {
  const Runs runs = read_runs(given);
  const auto of_codes = span_of<Index>(groups);
  return as_fields(without_gil(threads, runs.rows(),
                               [&](Threads some) { return sort_rows(runs, of_codes, some); }));
}

py::dict sort_groups_by_time(py::handle groups, py::handle times, py::handle threads) {
  const Grouping grouping = read_grouping(groups);
  const Ticks ticks = read_ticks(times);
  return as_fields(without_gil(threads, grouping.edges.back(),
                               [&](Threads some) { return sort_by_time(grouping, ticks, some); }));
}

py::object rank(py::handle given, Index limit) {
  const auto values = span_of<Index>(given);
  const auto work = [&](Threads) { return rank_distinct(values, limit); };
  return to_numpy(without_gil(py::int_(1), limit, work));
}

py::object invert(py::handle given, py::handle threads) {
  const auto places = span_of<Index>(given);
  const Index count = std::ssize(places);
  return to_numpy(without_gil(
      threads, count, [&](Threads some) { return inverse_of(places.data(), count, some); }));
}

py::object rows_at(py::handle of_rows, py::handle some_positions, py::handle threads) {
  const auto positions = span_of<Index>(of_rows), wanted = span_of<Index>(some_positions);
  return to_numpy(without_gil(threads, std::ssize(positions),
                              [&](Threads some) { return find_rows(positions, wanted, some); }));
}

py::object clock_of(py::handle groups, py::handle times, py::handle table, bool stands_still,
                    py::handle threads) {
  const Grouping grouping = read_grouping(groups);
  const Ticks ticks = read_ticks(times);
  Calendar calendar;
  if (!table.is_none()) {
    const py::object counts = table.attr("counts"_name);
    calendar = {.counts = read_ticks(counts),
                .days = Index(py::len(counts)),
                .first_day = table.attr("first_day"_name).cast<Index>(),
                .ticks_per_day = table.attr("ticks_per_day"_name).cast<Index>()};
  }
  AnyClock clock = without_gil(threads, grouping.edges.back(), [&](Threads some) {
    return make_clock(grouping, ticks, calendar, stands_still, some);
  });
  return std::visit([](auto& made) { return to_numpy(std::move(made)); }, clock);
}

// Returns find(grouping, clock, threads).
py::object find_on_clock(py::handle groups, py::handle clock, py::handle threads, auto find) {
  const Grouping grouping = read_grouping(groups);
  const Ticks ticks = read_ticks(clock);
  return to_numpy(without_gil(threads, grouping.edges.back(),
                              [&](Threads some) { return find(grouping, ticks, some); }));
}

py::object period_ends(py::handle groups, py::handle clock, Index length, Index origin,
                       py::handle threads) {
  return find_on_clock(groups, clock, threads, [&](auto& grouping, auto ticks, Threads some) {
    return find_period_ends(grouping, ticks, length, origin, some);
  });
}

py::object long_steps(py::handle groups, py::handle clock, std::uint64_t length, bool spares_even,
                      py::handle threads) {
  return find_on_clock(groups, clock, threads, [&](auto& grouping, auto ticks, Threads some) {
    return find_long_steps(grouping, ticks, length, spares_even, some);
  });
}

py::object sources(py::handle groups, py::handle clock, std::uint64_t length, bool counts_times,
                   py::handle halts, py::handle threads) {
  const Lag lag{.length = length, .counts_times = counts_times};
  const auto positions = span_of<Index>(halts);
  return find_on_clock(groups, clock, threads, [&](auto& grouping, auto ticks, Threads some) {
    return find_sources(grouping, ticks, lag, positions, some);
  });
}

}  // namespace

void bind_groups(py::module_& module) {
  module.def("number_keys", &number_keys_of);
  module.def("numbers_of_rows", &spread_numbers);
  module.def("sort_rows", &sort_runs);
  module.def("sort_by_time", &sort_groups_by_time);
  module.def("rank", &rank);
  module.def("invert", &invert);
  module.def("rows_at", &rows_at);
  module.def("make_clock", &clock_of);
  module.def("period_ends", &period_ends);
  module.def("long_steps", &long_steps);
  module.def("sources", &sources);
}

}  // namespace lw
