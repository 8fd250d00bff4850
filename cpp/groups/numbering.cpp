#include "groups/numbering.hpp"

#include <atomic>
#include <numeric>

#include "base/paths.hpp"

namespace lw {
namespace {

// Shorter runs would take more memory than a code for each row, and save little hashing.
constexpr Index kLeastMeanRun = 8;

// Sets is_start[i] where row begin + i has another key than the row before it, which must exist.
// Returns whether the keys are words that never descend there.
template <class Key>
bool mark_starts(const KeyReader<Key>& read, Index begin, Index count, char* is_start) {
  Key keys[kKeysAtOnce + 1];
  read(begin - 1, count + 1, keys);
  for (Index i = 0; i < count; ++i) is_start[i] = char(is_start[i] | (keys[i + 1] != keys[i]));
  if constexpr (std::is_same_v<Key, Word>) {
    Word descents = 0;  // counted, since an early exit would keep the loop from SIMD
    for (Index i = 0; i < count; ++i) descents += keys[i + 1] < keys[i];
    return descents == 0;
  }
  return false;
}

struct FoundRuns {
  Owned<Index> starts;  // as in Runs
  bool ascend = false;  // so that no two of them have one key
};

FoundRuns find_runs(std::span<const KeyColumn> columns, Index rows, Threads threads) {
  Findings starts(rows);
  starts.of(0).push_back(0);
  std::atomic<bool> ascend = columns.size() == 1, are_short = false;
  for_each_stretch(rows, threads, [&](Index begin, Index end) {
    std::vector<Index>& found = starts.of(begin);
    for (Index row = std::max<Index>(begin, 1); row < end && !are_short; row += kKeysAtOnce) {
      const Index count = std::min(kKeysAtOnce, end - row);
      char is_start[kKeysAtOnce] = {};
      const auto mark = [&](const auto& read) { return mark_starts(read, row, count, is_start); };
      for (const KeyColumn& column : columns) {
        if (!std::visit(mark, column) && ascend) ascend = false;
      }
      add_marked(is_start, count, row, found);
      if (!ascend && std::ssize(found) * kLeastMeanRun > kRowsPerTask) are_short = true;
    }
  });
  if (are_short) return {};
  FoundRuns runs{.starts = starts.joined(1), .ascend = ascend};
  runs.starts.span().back() = rows;
  return runs;
}

// Of a sequence of keys.
struct Codes {
  Owned<Code> codes;
  std::vector<Index> firsts;  // where each code first stands
};

// Enters a later table's keys in `all`, and returns the code that each has there.
template <class Key>
Owned<Code> merge_into(KeyTable<Key>& all, const KeyTable<Key>& later) {
  Owned<Code> codes(std::ssize(later.keys()));
  for (Index begin = 0; begin < codes.size(); begin += kKeysAtOnce) {
    check_interrupt();
    all.number(&later.keys()[begin], std::min(kKeysAtOnce, codes.size() - begin), &codes[begin],
               [&](Index i) { return later.firsts()[begin + i]; });
  }
  return codes;
}

// Each thread numbers one share of the keys in a table of its own. Then the first table takes in
// the others, and their shares get its codes.
template <class Key>
Codes hash_keys(const KeyReader<Key>& read, Index count, Threads threads) {
  note_path<"hashed keys">();
  const Index tasks = tasks_for(count);
  const Index shares = std::min<Index>(tasks, threads.for_work(nanoseconds_to_pass(count)).count);
  const Index share_size = (tasks + shares - 1) / shares * kRowsPerTask;
  Owned<Code> codes(count);
  std::vector<KeyTable<Key>> tables(shares);
  parallel_for(shares, threads, [&] {
    return [&](Index share) {
      KeyTable<Key> table;
      Key keys[kKeysAtOnce];
      const Index end = std::min(count, (share + 1) * share_size);
      for (Index begin = share * share_size; begin < end; begin += kKeysAtOnce) {
        if (begin % kRowsPerTask == 0) check_interrupt();
        const Index taken = std::min(kKeysAtOnce, end - begin);
        read(begin, taken, keys);
        table.number(keys, taken, &codes[begin], [&](Index i) { return begin + i; });
      }
      tables[share] = std::move(table);
    };
  });

  std::vector<Owned<Code>> merged(shares);
  parallel_for(shares - 1, {.poll = threads.poll}, [&] {
    return [&](Index task) { merged[task + 1] = merge_into(tables[0], tables[task + 1]); };
  });
  for_each_stretch(count - std::min(count, share_size), threads, [&](Index begin, Index end) {
    const Code* const common = merged[begin / share_size + 1].data();
    for (Code& code : codes.span().subspan(share_size + begin, end - begin)) code = common[code];
  });
  return {std::move(codes), tables[0].firsts()};
}

// The codes of one column's runs.
template <class Key>
Codes hash_column(const KeyReader<Key>& read, const Index* starts, Index runs, Threads threads) {
  if (!starts) return hash_keys(read, runs, threads);
  const KeyReader<Key> read_runs = [&](Index begin, Index count, Key* to) {
    for (Index i = 0; i < count; ++i) read(starts[begin + i], 1, to + i);
  };
  return hash_keys(read_runs, runs, threads);
}

Codes hash_pairs(const Owned<Code>& outer, const Owned<Code>& inner, Threads threads) {
  const KeyReader<Word> read_pairs = [&](Index begin, Index count, Word* to) {
    for (Index i = 0; i < count; ++i)
      to[i] = Word(std::uint64_t(outer[begin + i]) << 32 | inner[begin + i]);
  };
  return hash_keys(read_pairs, outer.size(), threads);
}

Codes hash_columns(std::span<const KeyColumn> columns, const Index* starts, Index runs,
                   Threads threads) {
  const auto hash = [&](const auto& read) { return hash_column(read, starts, runs, threads); };
  Codes all = std::visit(hash, columns[0]);
  for (const KeyColumn& column : columns.subspan(1))
    all = hash_pairs(all.codes, std::visit(hash, column).codes, threads);
  return all;
}

Codes count_up(Index runs) {
  if (runs >= kMostCodes) throw std::length_error(kTooManyKeys);
  Codes all{Owned<Code>(runs), std::vector<Index>(runs)};
  std::iota(all.codes.data(), all.codes.data() + runs, Code(0));
  std::iota(all.firsts.begin(), all.firsts.end(), Index(0));
  return all;
}

}  // namespace

Numbering number_keys(std::span<const KeyColumn> columns, Index rows, Threads threads) {
  assert(rows > 0 && !columns.empty());
  FoundRuns found = find_runs(columns, rows, threads);
  const Index* const starts = found.starts.data();
  if (starts) note_path<"runs of keys">();
  const Index runs = starts ? found.starts.size() - 1 : rows;
  Codes all = found.ascend ? count_up(runs) : hash_columns(columns, starts, runs, threads);

  Owned<Index> first_rows(std::ssize(all.firsts));
  std::ranges::transform(all.firsts, first_rows.data(),
                         [&](Index run) { return starts ? starts[run] : run; });
  return {std::move(found.starts), std::move(all.codes), std::move(first_rows)};
}

void numbers_of_rows(const Runs& runs, const Index* numbers, Index* of_rows, Threads threads) {
  for_each_stretch(runs.size(), threads, [&](Index begin, Index end) {
    for (Index run = begin; run < end; ++run)
      std::fill(&of_rows[runs.start(run)], &of_rows[runs.start(run + 1)], numbers[runs.codes[run]]);
  });
}

}  // namespace lw
