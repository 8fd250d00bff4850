#include "groups/sorting.hpp"

#include <optional>
#include <utility>

#include "base/paths.hpp"

namespace lw {
namespace {

// None unless the groups follow each other in order.
std::optional<Owned<Index>> edges_in_place(const Runs& runs, const Index* groups, Index count) {
  Owned<Index> edges(count + 1);
  Index found = 0;
  for (Index run = 0; run < runs.size(); ++run) {
    const Index group = groups[runs.codes[run]];
    if (group == found - 1) continue;
    if (group != found) return std::nullopt;
    edges[found++] = runs.start(run);
  }
  edges[count] = runs.rows();
  return edges;
}

// Each thread counts the rows of each group in its share of the runs. Those counts become the
// share's next position in each group, and then the thread hands the positions out.
class CountingSort {
 public:
  CountingSort(const Runs& runs, const Index* groups, Index count, Threads threads)
      : runs_(runs), groups_(groups), count_(count) {
    threads_ = threads.for_work(nanoseconds_to_pass(runs.rows()));
    // The counts take no more memory than the positions.
    shares_ = std::min<Index>(threads_.count, runs.rows() / count);
    next_ = Owned<Index>(shares_ * count);
  }

  SortedRows sort() {
    std::ranges::fill(next_.span(), 0);
    for_each_run([](Index& count, Index begin, Index end) { count += end - begin; });

    SortedRows sorted{.order = {}, .positions = Owned<Index>(runs_.rows()), .edges = find_edges()};
    for_each_run([positions = sorted.positions.data()](Index& next, Index begin, Index end) {
      const Index first = std::exchange(next, next + (end - begin));
      for (Index row = begin; row < end; ++row) positions[row] = first + (row - begin);
    });
    return sorted;
  }

 private:
  // Calls visit(the entry of its share and group, its first row, its end).
  void for_each_run(auto visit) const {
    parallel_for(shares_, threads_, [&] {
      return [&](Index share) {
        const Index end = runs_.size() * (share + 1) / shares_;
        for (Index first = runs_.size() * share / shares_; first < end; first += kRowsPerTask) {
          check_interrupt();
          visit_runs(first, std::min(end, first + kRowsPerTask), &next_[share * count_], visit);
        }
      };
    });
  }

  void visit_runs(Index first, Index end, Index* entries, auto visit) const {
    // Locals, which the compiler knows that no store can change.
    const Index *const starts = runs_.starts, *const groups = groups_;
    const Code* const codes = runs_.codes.data();
    if (starts) {
      for (Index run = first; run < end; ++run)
        visit(entries[groups[codes[run]]], starts[run], starts[run + 1]);
      return;
    }
    for (Index row = first; row < end; ++row) visit(entries[groups[codes[row]]], row, row + 1);
  }

  // Also turns the counts into positions.
  Owned<Index> find_edges() {
    Owned<Index> edges(count_ + 1);
    Index position = 0;
    for (Index group = 0; group < count_; ++group) {
      edges[group] = position;
      for (Index share = 0; share < shares_; ++share)
        position += std::exchange(next_[share * count_ + group], position);
    }
    edges[count_] = position;
    return edges;
  }

  const Runs& runs_;
  const Index* groups_;
  Index count_, shares_;
  Threads threads_;
  Owned<Index> next_;  // by share, then by group
};

// A bit for each value below a limit. A value's rank is the number of bits before its own.
class RankedSet {
 public:
  RankedSet(std::span<const Index> values, Index limit)
      : words_(limit / kBits + 1), earlier_(words_.size()) {
    for (const Index value : values) words_[value / kBits] |= bit_of(value);
    Index total = 0;
    for (std::size_t word = 0; word < words_.size(); ++word) {
      earlier_[word] = total;
      total += std::popcount(words_[word]);
    }
    assert(total == std::ssize(values));
  }

  bool holds(std::uint64_t value) const { return (words_[value / kBits] & bit_of(value)) != 0; }
  Index rank(std::uint64_t value) const {
    return earlier_[value / kBits] + std::popcount(words_[value / kBits] & (bit_of(value) - 1));
  }

 private:
  static constexpr std::uint64_t kBits = 64;

  static std::uint64_t bit_of(std::uint64_t value) { return std::uint64_t(1) << value % kBits; }

  std::vector<std::uint64_t> words_;
  std::vector<Index> earlier_;  // bits, before each word
};

}  // namespace

SortedRows sort_rows(const Runs& runs, std::span<const Index> groups, Threads threads) {
  const Index count = std::ranges::max(groups) + 1;
  if (auto edges = edges_in_place(runs, groups.data(), count))
    return {.order = {}, .positions = {}, .edges = std::move(*edges)};
  note_path<"counting sort">();
  return CountingSort(runs, groups.data(), count, threads).sort();
}

Owned<Index> rank_distinct(std::span<const Index> values, Index limit) {
  const RankedSet set(values, limit);
  Owned<Index> ranks(std::ssize(values));
  std::ranges::transform(values, ranks.data(), [&](Index value) { return set.rank(value); });
  return ranks;
}

Owned<Index> find_rows(std::span<const Index> positions_of_rows, std::span<const Index> wanted,
                       Threads threads) {
  const RankedSet set(wanted, std::ssize(positions_of_rows));
  Owned<Index> rows(std::ssize(wanted));
  for_each_stretch(std::ssize(positions_of_rows), threads, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Index position = positions_of_rows[row];
      if (set.holds(position)) rows[set.rank(position)] = row;
    }
  });
  return rows;
}

}  // namespace lw
