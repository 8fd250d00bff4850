#include "ols/effects/links.hpp"

#include <numeric>

#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "base/tolerances.hpp"

namespace lw::ols {
namespace {

// Up to so many cells, the edges between all of them are hardly more than they are.
constexpr Index kMostCellsAsEdges = 4;
// A star is in the table if it has a cell for one in so many levels.
constexpr Index kSparsestInTable = 3;
constexpr Index kLevelsPerCheck = 1 << 12;

}  // namespace

Links::Links(const Levels& levels)
    : levels_(levels),
      component_(levels.count(Levels::kInner)),
      link_weights_(levels.count(Levels::kInner)) {
  std::iota(component_.begin(), component_.end(), 0);
  // For each inner level, its latest cell and the outer level of that.
  struct Latest {
    Index outer = -1;
    std::size_t cell = 0;
  };
  std::vector<Latest> latest(component_.size());
  for (Index outer = 0; outer < levels.count(Levels::kOuter); ++outer) {
    if (outer % kLevelsPerCheck == kLevelsPerCheck - 1) check_interrupt();
    const Index begin = levels.starts[outer], end = levels.starts[outer + 1];
    const std::size_t first_cell = cell_levels_.size();
    cell_levels_.resize(first_cell + (end - begin));
    cell_weights_.resize(first_cell + (end - begin));
    std::size_t cells = first_cell;
    for (Index place = begin; place < end; ++place) {
      Latest& seen = latest[levels.inner[place]];
      if (seen.outer != outer) {
        seen = {outer, cells};
        cell_levels_[cells++] = levels.inner[place];
      }
      cell_weights_[seen.cell] += levels.weights ? levels.weights[place] : 1;
    }
    cell_levels_.resize(cells);
    cell_weights_.resize(cells);
    add_link(outer, first_cell);
  }
  merge_edges();
  find_shares();
}

// By union-find.
Index Links::root_of(Index level) {
  while (component_[level] != level) {
    component_[level] = component_[component_[level]];
    level = component_[level];
  }
  return level;
}

// Its cells are the last ones. They go again, unless a star needs them.
void Links::add_link(Index outer, std::size_t first_cell) {
  const std::span<const Index> cells = std::span(cell_levels_).subspan(first_cell);
  const double* const weights = cell_weights_.data() + first_cell;
  const Index count = std::ssize(cells);
  const Index begin = levels_.starts[outer], rows = levels_.starts[outer + 1] - begin;
  if (count > 1) {
    outer_levels_.push_back(outer);
    is_spread_.push_back(false);
    const Index joined = root_of(cells[0]);
    double total = 0;
    for (Index i = 0; i < count; ++i) {
      if (component_[cells[i]] != joined) component_[root_of(cells[i])] = joined;
      link_weights_[cells[i]] += weights[i];
      total += weights[i];
    }
    if (count > kMostCellsAsEdges) {
      const bool has_cells = 2 * count <= rows;
      stars_.push_back({.first = has_cells ? Index(first_cell) : begin,
                        .count = has_cells ? count : rows,
                        .per_weight = 1 / total,
                        .has_cells = has_cells,
                        .row_of_table = add_to_table(cells, weights)});
      is_spread_.back() = char(count == rows && stars_.back().row_of_table != kNotInTable);
      if (has_cells) return;
    }
    for (Index i = 0; count <= kMostCellsAsEdges && i < count; ++i) {
      for (Index j = 0; j < i; ++j) {
        const auto [one, other] = std::minmax(cells[i], cells[j]);
        edges_.push_back({one, other, max(weights[i] / total * weights[j], kVanished)});
      }
    }
  }
  cell_levels_.resize(first_cell);
  cell_weights_.resize(first_cell);
}

Index Links::add_to_table(std::span<const Index> cells, const double* weights) {
  const Index packs = packs_for(std::ssize(component_));
  const Index least_cells = (packs * kLanes + kSparsestInTable - 1) / kSparsestInTable;
  if (std::ssize(cells) < least_cells) return kNotInTable;
  const Index most_rows =
      std::min(levels_.count(Levels::kOuter), levels_.usable_rows() / least_cells);
  Lanes* const row = table_.reserve(most_rows * packs) + table_rows_ * packs;
  std::fill_n(row, packs, Lanes(0.0));
  for (std::size_t i = 0; i < cells.size(); ++i) doubles(row)[cells[i]] = weights[i];
  return table_rows_++;
}

// Those that join the same two levels become one. A counting sort brings them near each other.
void Links::merge_edges() {
  if (edges_.empty()) return;
  std::vector<Index> next(component_.size() + 1);
  for (const Edge& edge : edges_) ++next[edge.one + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Edge> sorted(edges_.size());
  for (const Edge& edge : edges_) sorted[next[edge.one]++] = edge;

  edges_.clear();
  std::vector<Index> latest(component_.size(), -1);  // the last edge to each level
  for (const Edge& edge : sorted) {
    Index& place = latest[edge.other];
    if (place >= 0 && edges_[place].one == edge.one) {
      edges_[place].weight += edge.weight;
    } else {
      place = std::ssize(edges_);
      edges_.push_back(edge);
    }
  }
}

void Links::find_shares() {
  const Index size = std::ssize(component_);
  Vector totals(size);
  for (Index level = 0; level < size; ++level) {
    component_[level] = root_of(level);
    if (component_[level] == level) ++components_;
    totals[component_[level]] += link_weights_[level];
  }
  shares_ = link_weights_;
  for (Index level = 0; level < size; ++level)
    shares_[level] /= max(totals[component_[level]], kVanished);
}

Links::Entries Links::entries_of(const Star& star) const {
  if (star.has_cells) return {&cell_levels_[star.first], &cell_weights_[star.first]};
  return {levels_.inner + star.first, levels_.weights ? levels_.weights + star.first : nullptr};
}

bool Links::solve(const Vector& sums, double tolerance, bool& is_slow, Vector& effects) const {
  if (!is_slow && iterate(sums, tolerance, false, effects)) return true;
  is_slow = true;
  return iterate(sums, tolerance, true, effects);
}

bool Links::differ_by_over(const Vector& effects, double limit) const {
  if (2 * largest_size(effects) <= limit) return false;
  const auto differ = [&](Index one, Index other) {
    return abs(effects[one] - effects[other]) > limit;
  };
  for (const Edge& edge : edges_) {
    if (differ(edge.one, edge.other)) return true;
  }
  for (const Star& star : stars_) {
    const Index* const levels = entries_of(star).levels;
    for (Index i = 1; i < star.count; ++i) {
      if (differ(levels[i], levels[0])) return true;
    }
  }
  return false;
}

// Conjugate gradients. Unless `is_slow`, it gives up as soon as the levels prove poorly connected:
// after a start in which the error may grow, that must halve at each step.
bool Links::iterate(Vector sums, double tolerance, bool is_slow, Vector& effects) const {
  constexpr int kMostIterations = 1000;
  constexpr double kFirstGrowth = 100;
  const Index size = std::ssize(sums);
  Vector direction(size), wanted(size), product(size);
  effects.assign(size, 0.0);
  double earlier = kInfinity, allowed = 0;
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    if (levels_.usable_rows() > kLevelsPerCheck) check_interrupt();
    precondition(sums, is_slow, wanted);
    const double error = largest_size(wanted), squares = inner_product(sums, wanted);
    if (error <= tolerance) return is_finite(squares);
    allowed = iteration == 0 ? kFirstGrowth * error : allowed / 2;
    if (!is_finite(squares) || (!is_slow && error > allowed)) return false;
    const double kept = squares / earlier;
    for (Index i = 0; i < size; ++i) direction[i] = wanted[i] + kept * direction[i];
    earlier = squares;
    multiply(direction, product);
    const double length = squares / inner_product(direction, product);
    for (Index i = 0; i < size; ++i) {
      effects[i] += length * direction[i];
      sums[i] -= length * product[i];
    }
  }
  return false;
}

// From differences, since on a long chain of levels the effects dwarf those.
void Links::multiply(const Vector& effects, Vector& sums) const {
  std::ranges::fill(sums, 0.0);
  for (const Edge& edge : edges_) {
    const double flow = edge.weight * (effects[edge.one] - effects[edge.other]);
    sums[edge.one] += flow;
    sums[edge.other] -= flow;
  }
  if (table_rows_ > 0) multiply_table(effects, sums);
  for (const Star& star : stars_) {
    if (star.row_of_table != kNotInTable) continue;
    const Entries entries = entries_of(star);
    const double base = effects[entries.levels[0]];
    const auto difference = [&](Index i) { return effects[entries.levels[i]] - base; };
    const double mean = weighted_sum(entries.weights, 0, star.count, difference) * star.per_weight;
    for (Index i = 0; i < star.count; ++i)
      sums[entries.levels[i]] += entries.weight(i) * (difference(i) - mean);
  }
}

void Links::multiply_table(const Vector& effects, Vector& sums) const {
  note_path<"links in a table">();
  const Index packs = packs_for(std::ssize(effects));
  std::vector<Lanes> padded(packs, 0.0), totals(packs, 0.0);
  std::ranges::copy(effects, doubles(padded.data()));
  for (const Star& star : stars_) {
    if (star.row_of_table == kNotInTable) continue;
    const Lanes* const weights = table_.data() + star.row_of_table * packs;
    const Lanes base = effects[entries_of(star).levels[0]];
    Lanes weighted = 0.0;
    for (Index i = 0; i < packs; ++i) weighted = fma(weights[i], padded[i] - base, weighted);
    const Lanes mean = sum(weighted) * star.per_weight;
    for (Index i = 0; i < packs; ++i)
      totals[i] = fma(weights[i], (padded[i] - base) - mean, totals[i]);
  }
  for (std::size_t level = 0; level < sums.size(); ++level)
    sums[level] += doubles(totals.data())[level];
}

// The sums of a component add up to zero but for rounding, which no effects could take up.
void Links::precondition(Vector& sums, bool is_slow, Vector& effects) const {
  const Index size = std::ssize(sums);
  std::ranges::fill(effects, 0.0);
  for (Index i = 0; i < size; ++i) effects[component_[i]] += sums[i];
  for (Index i = 0; i < size; ++i) sums[i] -= shares_[i] * effects[component_[i]];
  if (!is_slow) {
    for (Index i = 0; i < size; ++i) effects[i] = sums[i] / max(link_weights_[i], kVanished);
    return;
  }
  effects = sums;
  effects.resize(size + stars_.size());
  factor().solve(effects.data());
  effects.resize(size);
}

// Of the graph whose vertices are the inner levels and then the stars.
const LaplacianFactor& Links::factor() const {
  const std::lock_guard lock(factor_mutex_);
  if (factor_) return *factor_;
  note_path<"approximate Cholesky">();
  std::vector<std::vector<LaplacianFactor::Edge>> graph(component_.size() + stars_.size());
  const auto join = [&](Index one, Index other, double weight) {
    graph[one].push_back({other, weight});
    graph[other].push_back({one, weight});
  };
  for (const Edge& edge : edges_) join(edge.one, edge.other, edge.weight);
  Index vertex = std::ssize(component_);
  for (const Star& star : stars_) {
    const Entries entries = entries_of(star);
    for (Index i = 0; i < star.count; ++i) join(vertex, entries.levels[i], entries.weight(i));
    ++vertex;
  }
  return factor_.emplace(std::move(graph));
}

}  // namespace lw::ols
