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
    sorted.order = inverse_of(sorted.positions, threads_);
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

}  // namespace

SortedRows sort_rows(const Runs& runs, std::span<const Index> groups, Threads threads) {
  const Index count = std::ranges::max(groups) + 1;
  if (auto edges = edges_in_place(runs, groups.data(), count))
    return {.order = {}, .positions = {}, .edges = std::move(*edges)};
  note_path<"counting sort">();
  return CountingSort(runs, groups.data(), count, threads).sort();
}

// A value's rank is the number of bits before its own, in a set with one bit for each value.
Owned<Index> rank_distinct(std::span<const Index> values, Index limit) {
  constexpr Index kBits = 64;
  struct Block {
    std::uint64_t bits = 0;
    Index earlier = 0;
  };
  const auto bit_of = [](Index value) { return std::uint64_t(1) << value % kBits; };
  std::vector<Block> blocks(limit / kBits + 1);
  for (const Index value : values) blocks[value / kBits].bits |= bit_of(value);
  Index total = 0;
  for (Block& block : blocks) {
    block.earlier = total;
    total += std::popcount(block.bits);
  }
  assert(total == std::ssize(values));

  Owned<Index> ranks(total);
  std::ranges::transform(values, ranks.data(), [&](Index value) {
    const Block& block = blocks[value / kBits];
    return block.earlier + std::popcount(block.bits & (bit_of(value) - 1));
  });
  return ranks;
}

}  // namespace lw
