#include "ols/effects/effects.hpp"

#include <numeric>

#include "base/buffer.hpp"
#include "base/double_double.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "base/tolerances.hpp"

namespace lw::ols {
namespace {

constexpr int kMostRounds = 10, kMostIterations = 1000;

double largest_size(const std::vector<double>& values) {
  double most = 0;
  for (const double value : values) most = max(abs(value), most);
  return most;
}

double inner_product(const std::vector<double>& one, const std::vector<double>& other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}

// Brings `size` near 1.
double unit_for(double size) { return size > 0x1p-1000 ? power_of_two_below(size) : 0x1p-1000; }

}  // namespace

void Effects::number_levels(const Sample& sample, const double* weights, int key) {
  const auto level_at = [&](Index i) -> Index& {
    return level_of_code_[keys_.of(key, sample.grouping.row(sample.begin + i)) - Keys::kNull];
  };
  std::vector<Index>& levels = level_of_row_[key];
  levels.resize(sample.count);
  Index count = 0;
  for (Index i = 0; i < sample.count; ++i) {
    Index& level = level_at(i);
    if (level < 0 && weights[i] > 0) level = count++;
    levels[i] = level;
  }
  for (Index i = 0; i < sample.count; ++i) {
    if (levels[i] < 0) levels[i] = level_at(i);
  }
  for (Index i = 0; i < sample.count; ++i) level_at(i) = -1;
  levels_[key] = count;
}

void Effects::assign(const Sample& sample, const double* weights) {
  level_of_code_.resize(keys_.most_levels - Keys::kNull, -1);
  levels_ = {}, components_ = 0, factor_.reset();
  for (int key = 0; key < keys_.ways; ++key) number_levels(sample, weights, key);
  if (levels_[kInner] > levels_[kOuter])
    std::swap(levels_[kInner], levels_[kOuter]), level_of_row_[kInner].swap(level_of_row_[kOuter]);
  check_interrupt();

  const std::vector<Index>& outer = level_of_row_[kOuter];
  double heaviest = 0;
  starts_.assign(levels_[kOuter] + 2, 0);
  for (Index i = 0; i < sample.count; ++i) {
    if (weights[i] > 0) ++starts_[outer[i] + 2], heaviest = max(heaviest, weights[i]);
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  const Index used = starts_.back();
  rows_.resize(used), weights_.resize(used), inner_.resize(keys_.ways > 1 ? used : 0);
  const double per_unit = 1 / unit_for(heaviest);
  for (Index i = 0; i < sample.count; ++i) {
    if (!(weights[i] > 0)) continue;
    const Index at = starts_[outer[i] + 1]++;
    rows_[at] = i, weights_[at] = max(weights[i] * per_unit, kVanished);
    if (keys_.ways > 1) inner_[at] = level_of_row_[kInner][i];
  }

  per_outer_weight_.resize(levels_[kOuter]), total_weight_ = 0;
  for (Index level = 0; level < levels_[kOuter]; ++level) {
    const double weight = std::accumulate(weights_.data() + starts_[level],
                                          weights_.data() + starts_[level + 1], 0.0);
    per_outer_weight_[level] = 1 / weight, total_weight_ += weight;
  }
  if (keys_.ways > 1) find_components();
}

// By union-find.
void Effects::find_components() {
  component_.resize(levels_[kInner]);
  std::iota(component_.begin(), component_.end(), 0);
  const auto root = [&](Index level) {
    while (component_[level] != level) level = component_[level] = component_[component_[level]];
    return level;
  };
  links_.clear(), link_weights_.assign(levels_[kInner], 0.0);
  for (Index outer = 0; outer < levels_[kOuter]; ++outer) {
    const Index begin = starts_[outer], end = starts_[outer + 1];
    const Index heaviest =
        std::max_element(&weights_[begin], weights_.data() + end) - weights_.data();
    std::swap(rows_[begin], rows_[heaviest]), std::swap(weights_[begin], weights_[heaviest]);
    std::swap(inner_[begin], inner_[heaviest]);
    if (std::count(inner_.data() + begin, inner_.data() + end, inner_[begin]) == end - begin)
      continue;
    links_.push_back(outer);
    const Index joined = root(inner_[begin]);
    for (Index at = begin; at < end; ++at)
      component_[root(inner_[at])] = joined, link_weights_[inner_[at]] += weights_[at];
  }
  Vector totals(levels_[kInner]);
  for (Index level = 0; level < levels_[kInner]; ++level) {
    component_[level] = root(level);
    components_ += component_[level] == level, totals[component_[level]] += link_weights_[level];
  }
  shares_ = link_weights_;
  for (Index level = 0; level < levels_[kInner]; ++level)
    shares_[level] /= max(totals[component_[level]], kVanished);
}

// It peels the singletons off, as leaves off a tree.
Index Effects::find_singletons() {
  is_singleton_.clear();
  singletons_ = 0;
  std::array<std::vector<Index>, 2> sizes;
  sizes[kOuter].resize(levels_[kOuter]);
  for (Index level = 0; level < levels_[kOuter]; ++level)
    sizes[kOuter][level] = starts_[level + 1] - starts_[level];
  sizes[kInner].resize(levels_[kInner]);
  for (const Index level : inner_) ++sizes[kInner][level];
  std::vector<std::pair<int, Index>> lone_levels;
  for (int key = 0; key < keys_.ways; ++key) {
    for (Index level = 0; level < levels_[key]; ++level) {
      if (sizes[key][level] == 1) lone_levels.emplace_back(key, level);
    }
  }
  if (lone_levels.empty()) return 0;

  // The sum of the rows that a level has left. Once that is one row, it says which.
  std::array<std::vector<Index>, 2> row_sums;
  for (int key = 0; key < keys_.ways; ++key) {
    row_sums[key].resize(levels_[key]);
    for (const Index row : rows_) row_sums[key][level_of_row_[key][row]] += row;
  }
  is_singleton_.assign(level_of_row_[kOuter].size(), false);
  while (!lone_levels.empty()) {
    const auto [lone_key, lone_level] = lone_levels.back();
    lone_levels.pop_back();
    if (sizes[lone_key][lone_level] == 0) continue;  // its row was alone in the other key too
    const Index row = row_sums[lone_key][lone_level];
    is_singleton_[row] = true;
    ++singletons_;
    for (int key = 0; key < keys_.ways; ++key) {
      const Index level = level_of_row_[key][row];
      row_sums[key][level] -= row;
      if (--sizes[key][level] == 1) lone_levels.emplace_back(key, level);
    }
  }
  if (singletons_ == usable_rows()) {  // such a fit has no degrees of freedom, and so no errors
    is_singleton_.clear();
    singletons_ = 0;
  }
  return singletons_;
}

Index Effects::nested_rank(const Clusters& clusters) const {
  const auto counts = [&](Index row) { return is_singleton_.empty() || !is_singleton_[row]; };
  const auto is_nested = [&](int key) {
    for (Index way = 0; way < std::min<Index>(clusters.ways, 2); ++way) {
      std::vector<Index> cluster_of(levels_[key], -1);
      const auto agrees = [&](Index row) {
        if (!counts(row)) return true;
        Index& known = cluster_of[level_of_row_[key][row]];
        if (known < 0) known = clusters.of(way, row);
        return known == clusters.of(way, row);
      };
      if (std::ranges::all_of(rows_, agrees)) return true;
    }
    return false;
  };
  const auto levels_left = [&](int key) -> Index {
    if (singletons_ == 0) return levels_[key];
    std::vector<char> is_left(levels_[key]);
    for (const Index row : rows_) {
      if (counts(row)) is_left[level_of_row_[key][row]] = true;
    }
    return std::ranges::count(is_left, true);
  };
  const bool counts_outer = !is_nested(kOuter), counts_inner = keys_.ways > 1 && !is_nested(kInner);
  if (counts_outer && counts_inner) return 0;
  const Index counted = counts_outer ? levels_left(kOuter) : counts_inner ? levels_left(kInner) : 1;
  return rank() - singletons_ - counted;  // each singleton adds one to the rank
}

void Effects::find_leverage(double* leverage) const {
  for (Index outer = 0; outer < levels_[kOuter]; ++outer) {
    for (Index at = starts_[outer]; at < starts_[outer + 1]; ++at)
      leverage[rows_[at]] = weights_[at] * (per_outer_weight_[outer] - 1 / total_weight_);
  }
}

double Effects::weighted_sum(Index at, Index end, auto value_at) const {
  double sums[4] = {};  // several, so that none waits for another
  for (; at + 4 <= end; at += 4) {
    for (int i = 0; i < 4; ++i) sums[i] += weights_[at + i] * value_at(at + i);
  }
  for (; at < end; ++at) sums[0] += weights_[at] * value_at(at);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

double Effects::mean_of(auto value_at) const {
  return weighted_sum(0, rows_.size(), value_at) / total_weight_;
}

double Effects::mean_in(Index outer, auto value_at) const {
  return weighted_sum(starts_[outer], starts_[outer + 1], value_at) * per_outer_weight_[outer];
}

std::optional<Effects::Sizes> Effects::remove(double* column) const {
  const Index used = rows_.size(), count = level_of_row_[kOuter].size();
  Vector effects[2] = {Vector(levels_[kOuter]), Vector(levels_[kInner])};
  Buffer memory;
  double* const values = doubles(memory.reserve(packs_for(used)));
  double largest = 0;
  for (Index at = 0; at < used; ++at) largest = max(abs(values[at] = column[rows_[at]]), largest);
  const double unit = unit_for(largest), per_unit = 1 / unit, first = values[0] * per_unit;
  for (Index at = 0; at < used; ++at) values[at] *= per_unit;
  const double shift = mean_of([&](Index at) { return values[at] - first; });
  const double variance =
      mean_of([&](Index at) { return std::pow(values[at] - first - shift, 2); });

  // Each round takes out what rounding and the iteration left in the round before.
  bool is_slow = false;
  for (int round = 0;; ++round) {
    if (round == kMostRounds) return {};
    if (used > 1 << 16) check_interrupt();
    double moved = 0, size = 0;
    for (Index outer = 0; outer < levels_[kOuter]; ++outer) {
      const double mean = mean_in(outer, [&](Index at) { return values[at]; });
      for (Index at = starts_[outer]; at < starts_[outer + 1]; ++at)
        size = max(abs(values[at] -= mean), size);
      effects[kOuter][outer] += mean, moved = max(abs(mean), moved);
    }
    const double negligible = 1e-13 * size + 1e-3 * kEpsilon;
    if (keys_.ways > 1) moved += remove_inner(values, 1e-3 * negligible, effects, is_slow);
    if (moved <= negligible) break;
  }

  for (Index i = 0; used < count && i < count; ++i) {
    const Index outer = level_of_row_[kOuter][i];
    column[i] -= outer < 0 ? kNaN : effects[kOuter][outer] * unit;
    if (keys_.ways == 1 || outer < 0) continue;
    const Index inner = level_of_row_[kInner][i];
    const bool is_linked = inner >= 0 && component_[inner] == component_[inner_[starts_[outer]]];
    column[i] -= is_linked ? effects[kInner][inner] * unit : kNaN;
  }
  for (Index at = 0; at < used; ++at) column[rows_[at]] = values[at] * unit;
  const double left = mean_of([&](Index at) { return values[at] * values[at]; });
  const double of_effects = std::pow(first + shift, 2) + max(0.0, variance - left);
  return Sizes{std::sqrt(of_effects) * unit, std::sqrt(left) * unit, std::sqrt(variance) * unit};
}

// For values without outer means. Rounding that left a sum unbalanced would spread along a whole
// chain of levels. So what a row adds to its level is taken, exactly, from that of the first row.
Effects::Vector Effects::sum_by_inner(const double* values) const {
  std::vector<DoubleDouble<double>> sums(levels_[kInner]);
  for (const Index outer : links_) {
    DoubleDouble<double> total;
    for (Index at = starts_[outer] + 1; at < starts_[outer + 1]; ++at) {
      const double term = weights_[at] * values[at];
      sums[inner_[at]] += {term}, total += {-term};
    }
    sums[inner_[starts_[outer]]] += total;
  }
  Vector rounded(sums.size());
  std::ranges::transform(sums, rounded.begin(), &DoubleDouble<double>::value);
  return rounded;
}

// For values without outer means. Returns how far it moved any, or NaN if it failed.
double Effects::remove_inner(double* values, double tolerance, Vector* effects,
                             bool& is_slow) const {
  const Vector sums = sum_by_inner(values);
  Vector step;
  if (!is_slow) is_slow = !solve(sums, tolerance, false, step);
  if (is_slow && !solve(sums, tolerance, true, step)) return kNaN;
  if (largest_size(step) == 0) return 0;

  double moved = 0;
  for (Index outer = 0; outer < levels_[kOuter]; ++outer) {
    // From the first row's, since on a long chain of levels the effects dwarf their differences.
    const double base = step[inner_[starts_[outer]]];
    const auto difference = [&](Index at) { return step[inner_[at]] - base; };
    const double mean = mean_in(outer, difference);
    for (Index at = starts_[outer]; at < starts_[outer + 1]; ++at) {
      const double move = difference(at) - mean;
      values[at] -= move, moved = max(abs(move), moved);
    }
    effects[kOuter][outer] -= base + mean;
  }
  for (Index inner = 0; inner < levels_[kInner]; ++inner) effects[kInner][inner] += step[inner];
  return moved;
}

// Conjugate gradients. Unless `is_slow`, it gives up as soon as the levels prove poorly connected.
bool Effects::solve(Vector sums, double tolerance, bool is_slow, Vector& effects) const {
  const Index size = sums.size();
  Vector direction(size), wanted(size), product(size);
  effects.assign(size, 0.0);
  double earlier = kInfinity, allowed = 0;
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    if (rows_.size() > 1 << 12) check_interrupt();
    precondition(sums, is_slow, wanted);
    const double error = largest_size(wanted), squares = inner_product(sums, wanted);
    if (error <= tolerance) return is_finite(squares);
    allowed = iteration == 0 ? 100 * error : allowed / 2;
    if (!is_finite(squares) || (!is_slow && error > allowed)) return false;
    for (Index i = 0; i < size; ++i) direction[i] = wanted[i] + squares / earlier * direction[i];
    earlier = squares;
    multiply(direction, product);
    const double length = squares / inner_product(direction, product);
    for (Index i = 0; i < size; ++i)
      effects[i] += length * direction[i], sums[i] -= length * product[i];
  }
  return false;
}

void Effects::multiply(const Vector& effects, Vector& sums) const {
  std::ranges::fill(sums, 0.0);
  for (const Index outer : links_) {
    const double base = effects[inner_[starts_[outer]]];
    const auto difference = [&](Index at) { return effects[inner_[at]] - base; };
    const double mean = mean_in(outer, difference);
    for (Index at = starts_[outer], end = starts_[outer + 1]; at < end; ++at)
      sums[inner_[at]] += weights_[at] * (difference(at) - mean);
  }
}

// The sums of a component add up to zero but for rounding, which no effects could take up.
void Effects::precondition(Vector& sums, bool is_slow, Vector& effects) const {
  const Index size = sums.size();
  std::ranges::fill(effects, 0.0);
  for (Index i = 0; i < size; ++i) effects[component_[i]] += sums[i];
  for (Index i = 0; i < size; ++i) sums[i] -= shares_[i] * effects[component_[i]];
  if (!is_slow) {
    for (Index i = 0; i < size; ++i) effects[i] = sums[i] / max(link_weights_[i], kVanished);
    return;
  }
  effects = sums;
  effects.resize(size + links_.size());
  factor().solve(effects.data());
  effects.resize(size);
}

// Of the graph whose vertices are the inner levels and then the links, and whose edges are rows.
const LaplacianFactor& Effects::factor() const {
  const std::lock_guard lock(factor_mutex_);
  if (factor_) return *factor_;
  note_path<"approximate Cholesky">();
  std::vector<std::vector<LaplacianFactor::Edge>> graph(levels_[kInner] + links_.size());
  Index vertex = levels_[kInner];
  for (const Index outer : links_) {
    for (Index at = starts_[outer]; at < starts_[outer + 1]; ++at) {
      graph[vertex].push_back({inner_[at], weights_[at]});
      graph[inner_[at]].push_back({vertex, weights_[at]});
    }
    ++vertex;
  }
  return factor_.emplace(std::move(graph));
}

}  // namespace lw::ols
