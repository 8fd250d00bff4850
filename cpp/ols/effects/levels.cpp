#include "ols/effects/levels.hpp"

#include <numeric>

#include "base/parallel.hpp"
#include "base/tolerances.hpp"

namespace lw::ols {

// For a sample that is the whole table. Returns false unless its codes are the numbers that
// `number` would give.
bool Levels::take_codes(const Sample& sample, int key) {
  Numbered& numbered = numbered_[key];
  const Index* const codes = keys_.codes + key * keys_.rows;
  std::vector<Index>& sizes = numbered.sizes;
  sizes.clear();
  bool ascends = true;
  for (Index i = 0; i < sample.count;) {
    const Index first = i, code = codes[i];
    while (i < sample.count && codes[i] == code) ++i;
    if (code > std::ssize(sizes)) return false;
    if (code == std::ssize(sizes)) sizes.push_back(0);
    sizes[code] += i - first;
    ascends = ascends && (i == sample.count || codes[i] > code);
  }
  numbered.of_rows = codes;
  numbered.ascends = ascends;
  return true;
}

// In the order of their first usable rows.
void Levels::number(const Sample& sample, const double* given_weights, int key) {
  constexpr Index kUnseen = -1;
  Numbered& numbered = numbered_[key];
  numbered.level_of_code.resize(keys_.most_levels - Keys::kNull, kUnseen);
  const auto level_at = [&](Index i) -> Index& {
    return numbered.level_of_code[keys_.of(key, sample.row(i)) - Keys::kNull];
  };
  std::vector<Index>& levels = numbered.own;
  levels.resize(sample.count);
  numbered.sizes.clear();
  for (Index i = 0; i < sample.count; ++i) {
    Index& level = level_at(i);
    if (!given_weights || given_weights[i] > 0) {
      if (level == kUnseen) {
        level = std::ssize(numbered.sizes);
        numbered.sizes.push_back(0);
      }
      ++numbered.sizes[level];
    }
    levels[i] = level;
  }
  for (Index i = 0; given_weights && i < sample.count; ++i) {
    if (levels[i] == kUnseen) levels[i] = level_at(i);
  }
  for (Index i = 0; i < sample.count; ++i) level_at(i) = kUnseen;
  numbered.of_rows = levels.data();
  numbered.ascends = std::ranges::is_sorted(levels);
}

void Levels::sort(Index rows, const double* given_weights) {
  rows_.resize(usable_rows());
  std::vector<Index> next = starts;
  for (Index i = 0; i < rows; ++i) {
    if (!given_weights || given_weights[i] > 0) rows_[next[of_row(kOuter, i)]++] = i;
  }
  if (given_weights && usable_rows() > 0) {
    const auto weight_of = [&](Index row) { return given_weights[row]; };
    for (Index outer = 0; outer < count(kOuter); ++outer) {
      const auto level = std::span(rows_).subspan(starts[outer], starts[outer + 1] - starts[outer]);
      std::swap(level[0], *std::ranges::max_element(level, {}, weight_of));
    }
    const double per_unit = 1 / unit_for(*std::max_element(given_weights, given_weights + rows));
    weights_.resize(usable_rows());
    for (Index place = 0; place < usable_rows(); ++place)
      weights_[place] = max(weight_of(rows_[place]) * per_unit, kVanished);
    weights = weights_.data();
  }
  if (ways == 1) return;
  inner_.resize(usable_rows());
  for (Index place = 0; place < usable_rows(); ++place)
    inner_[place] = of_row(kInner, rows_[place]);
  inner = inner_.data();
}

void Levels::assign(const Sample& sample, const double* given_weights, Threads threads) {
  const bool is_whole = !given_weights && !sample.grouping.order && sample.count == keys_.rows;
  parallel_for(ways, threads, [&]() -> Worker {
    return [&](Index key) {
      if (!is_whole || !take_codes(sample, int(key))) number(sample, given_weights, int(key));
      check_interrupt();
    };
  });
  if (count(kInner) > count(kOuter)) std::swap(numbered_[kOuter], numbered_[kInner]);

  const std::vector<Index>& sizes = numbered_[kOuter].sizes;
  starts.assign(sizes.size() + 1, 0);
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
  rows_.clear();
  inner = numbered_[kInner].of_rows;
  weights = nullptr;
  if (given_weights || !numbered_[kOuter].ascends) sort(sample.count, given_weights);
}

// It peels the singletons off, as leaves off a tree.
std::vector<char> Levels::find_singletons() const {
  std::vector<std::pair<int, Index>> lone_levels;
  for (int key = 0; key < ways; ++key) {
    for (Index level = 0; level < count(key); ++level) {
      if (numbered_[key].sizes[level] == 1) lone_levels.emplace_back(key, level);
    }
  }
  if (lone_levels.empty()) return {};

  // The sum of the rows that a level has left. Once that is one row, it says which.
  std::array<std::vector<Index>, 2> row_sums,
      sizes{numbered_[kOuter].sizes, numbered_[kInner].sizes};
  Index rows = 0;
  for (int key = 0; key < ways; ++key) {
    row_sums[key].resize(count(key));
    for (Index place = 0; place < usable_rows(); ++place) {
      const Index row = row_at(place);
      row_sums[key][of_row(key, row)] += row;
      rows = std::max(rows, row + 1);
    }
  }
  std::vector<char> is_singleton(rows);
  Index singletons = 0;
  while (!lone_levels.empty()) {
    const auto [lone_key, lone_level] = lone_levels.back();
    lone_levels.pop_back();
    if (sizes[lone_key][lone_level] == 0) continue;  // its row was alone in the other key too
    const Index row = row_sums[lone_key][lone_level];
    is_singleton[row] = true;
    ++singletons;
    for (int key = 0; key < ways; ++key) {
      const Index level = of_row(key, row);
      row_sums[key][level] -= row;
      if (--sizes[key][level] == 1) lone_levels.emplace_back(key, level);
    }
  }
  // Such a fit has no degrees of freedom, and so no errors.
  if (singletons == usable_rows()) return {};
  return is_singleton;
}

std::optional<Index> Levels::count_beside_clusters(const Clusters& clusters,
                                                   std::span<const char> is_singleton) const {
  constexpr Index kUnseen = -1;
  const auto counts = [&](Index row) { return is_singleton.empty() || !is_singleton[row]; };
  const auto lies_within = [&](int key, Index way) {
    std::vector<Index> cluster_of(count(key), kUnseen);
    for (Index place = 0; place < usable_rows(); ++place) {
      const Index row = row_at(place);
      if (!counts(row)) continue;
      Index& known = cluster_of[of_row(key, row)];
      if (known == kUnseen) known = clusters.of(way, row);
      if (known != clusters.of(way, row)) return false;
    }
    return true;
  };
  std::vector<int> counted;
  for (int key = 0; key < ways; ++key) {
    const bool is_nested = lies_within(key, 0) || (clusters.ways > 1 && lies_within(key, 1));
    if (!is_nested) counted.push_back(key);
  }
  if (counted.size() == 2) return {};
  if (counted.empty()) return 1;
  if (is_singleton.empty()) return count(counted[0]);
  std::vector<char> is_left(count(counted[0]));
  for (Index place = 0; place < usable_rows(); ++place) {
    if (counts(row_at(place))) is_left[of_row(counted[0], row_at(place))] = true;
  }
  return std::ranges::count(is_left, 1);
}

}  // namespace lw::ols
