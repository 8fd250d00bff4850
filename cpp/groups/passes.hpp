// Passes over all rows of a long table, on several threads. Each answers Ctrl-C between its tasks.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/owned.hpp"
#include "base/parallel.hpp"
#include "model/grouping.hpp"

namespace lw {

// A task takes some tens of microseconds, and its rows stay in the second cache.
inline constexpr Index kRowsPerTask = 1 << 14;

inline Index tasks_for(Index rows) { return (rows + kRowsPerTask - 1) / kRowsPerTask; }

// Rough cost of one pass, for choosing threads.
inline double nanoseconds_to_pass(Index rows) { return 2 * double(rows); }

// Calls body(begin, end) on stretches of kRowsPerTask that together cover `count` rows.
void for_each_stretch(Index count, Threads threads, auto body) {
  parallel_for(tasks_for(count), threads.for_work(nanoseconds_to_pass(count)), [&] {
    return [&](Index task) {
      const Index begin = task * kRowsPerTask;
      body(begin, std::min(count, begin + kRowsPerTask));
    };
  });
}

// Calls body(begin, end) with the positions of each group. A task has the groups that start in one
// stretch. Each thread has its own copy of `body`, and so of any scratch memory in it.
void for_each_group(const Grouping& grouping, Threads threads, auto body) {
  const auto starts = grouping.edges.first(grouping.groups());
  const Index rows = grouping.edges.back();
  parallel_for(tasks_for(rows), threads.for_work(nanoseconds_to_pass(rows)), [&] {
    return [&, body](Index task) mutable {
      const Index first = std::ranges::lower_bound(starts, task * kRowsPerTask) - starts.begin();
      const Index last =
          std::ranges::lower_bound(starts, (task + 1) * kRowsPerTask) - starts.begin();
      for (Index group = first; group < last; ++group)
        body(grouping.edges[group], grouping.edges[group + 1]);
    };
  });
}

// Adds first + i for each marks[i] that is 1. The C library's search takes many at once.
inline void add_marked(const char* marks, Index count, Index first, std::vector<Index>& found) {
  const std::string_view all(marks, count);
  for (std::size_t i = all.find(1); i != all.npos; i = all.find(1, i + 1))
    found.push_back(first + Index(i));
}

// The positions that the tasks of one pass find, in order.
class Findings {
 public:
  explicit Findings(Index rows) : lists_(tasks_for(rows)) {}

  // The list of the task whose stretch holds that row.
  std::vector<Index>& of(Index row) { return lists_[row / kRowsPerTask]; }

  // With room for `spare` more at the end.
  Owned<Index> joined(Index spare = 0) const {
    Index total = 0;
    for (const auto& list : lists_) total += std::ssize(list);
    Owned<Index> all(total + spare);
    Index* next = all.data();
    for (const auto& list : lists_) next = std::ranges::copy(list, next).out;
    return all;
  }

 private:
  std::vector<std::vector<Index>> lists_;
};

// How many rows before their turn scattered places are asked from memory. The hardware follows a
// few dozen streams, and a table in order of date has one for each asset.
inline constexpr Index kPlacesAhead = 64;

// Each thread faults in its own part of new memory. Scattered writes would have all threads fault
// on the same page at once, and each of them clear a page for it.
template <class T>
void fault_in(T* memory, Index count, Threads threads) {
  constexpr Index kPerPage = 4096 / sizeof(T);
  for_each_stretch(count, threads, [&](Index begin, Index end) {
    for (Index i = begin; i < end; i += kPerPage) memory[i] = T();
  });
}

// Sets to[places[i]] to value_of(i). The places are distinct.
template <class T>
void scatter(const Index* places, Index count, T* to, Threads threads, auto value_of) {
  fault_in(to, count, threads);
  for_each_stretch(count, threads, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      __builtin_prefetch(to + places[std::min(i + kPlacesAhead, end - 1)], 1);
      to[places[i]] = value_of(i);
    }
  });
}

// Of a permutation.
inline Owned<Index> inverse_of(const Index* places, Index count, Threads threads) {
  Owned<Index> inverse(count);
  scatter(places, count, inverse.data(), threads, [](Index i) { return i; });
  return inverse;
}

}  // namespace lw
