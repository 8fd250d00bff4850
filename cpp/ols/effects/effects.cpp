#include "ols/effects/effects.hpp"

#include <numeric>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "ols/rows/block.hpp"

namespace lw::ols {
namespace {

constexpr Index kRowsPerCheck = 1 << 16;

DoubleDouble<double> exact_total(Index begin, Index end, auto term_at) {
  DoubleDouble<double> total;
  if (end - begin >= Index{4} * kLanes) {
    DoubleDouble<Lanes> totals;
    for (; begin + kLanes <= end; begin += kLanes)
      totals += {Lanes::build([&](int lane) { return term_at(begin + lane); })};
    total = across<double>(totals);
  }
  for (; begin < end; ++begin) total += {term_at(begin)};
  return total;
}

// Sums by inner level, in double-double.
class LevelSums {
 public:
  explicit LevelSums(Index levels) : sums_(levels) {}

  void add(Index level, const DoubleDouble<double>& term) { sums_[level] += term; }

  // The same for terms whose levels all differ, and are many of all. Side by side, those add
  // faster.
  void add_spread(const Index* levels, Index begin, Index end, auto term_at) {
    spread_.resize(packs_for(std::ssize(sums_)), Lanes(0.0));
    in_packs_.resize(spread_.size());
    double* const terms = doubles(spread_.data());
    for (Index place = begin; place < end; ++place) terms[levels[place]] = term_at(place);
    for (std::size_t i = 0; i < spread_.size(); ++i) {
      in_packs_[i] += {spread_[i]};
      spread_[i] = 0.0;
    }
  }

  std::vector<double> values() const {
    std::vector<double> rounded(sums_.size());
    for (Index level = 0; level < std::ssize(sums_); ++level) {
      DoubleDouble<double> total = sums_[level];
      if (!in_packs_.empty()) total += OneLane{int(level % kLanes)}(in_packs_[level / kLanes]);
      rounded[level] = total.value();
    }
    return rounded;
  }

 private:
  std::vector<DoubleDouble<double>> sums_;
  std::vector<Lanes> spread_;  // zeros between calls
  std::vector<DoubleDouble<Lanes>> in_packs_;
};

// Of values that are about `size` at most, where the column was at most 2: a move that is only
// their rounding, or far below that of the column.
double negligible_move(double size) {
  constexpr double kOfValues = 1e-13, kOfColumn = 1e-3 * kEpsilon;
  return kOfValues * size + kOfColumn;
}

}  // namespace

// What one sweep of the outer levels found. Values are over the column's unit.
struct Effects::Sweep {
  double moved = 0, size = 0;  // the most that it changed a value, and the largest that it left
  double squares = 0;          // of those, weighted
  std::vector<double> sums;    // of those by inner level, weighted, but only over links
};

void Effects::assign(const Sample& sample, const double* weights, Threads threads) {
  levels_.assign(sample, weights, threads);
  outer_weights_.resize(levels_.count(Levels::kOuter));
  for (Index outer = 0; outer < std::ssize(outer_weights_); ++outer) {
    const Index begin = levels_.starts[outer], end = levels_.starts[outer + 1];
    outer_weights_[outer] =
        levels_.weights ? std::accumulate(levels_.weights + begin, levels_.weights + end, 0.0)
                        : double(end - begin);
  }
  total_weight_ = std::accumulate(outer_weights_.begin(), outer_weights_.end(), 0.0);
}

void Effects::link() {
  if (levels_.ways > 1) links_.emplace(levels_);
}

Index Effects::rank() const {
  const Index outer = levels_.count(Levels::kOuter);
  return links_ ? outer + levels_.count(Levels::kInner) - links_->components() : outer;
}

void Effects::find_leverage(double* leverage) const {
  for (Index outer = 0; outer < std::ssize(outer_weights_); ++outer) {
    const double per_weight = 1 / outer_weights_[outer] - 1 / total_weight_;
    for (Index place = levels_.starts[outer]; place < levels_.starts[outer + 1]; ++place)
      leverage[levels_.row_at(place)] = (levels_.weights ? levels_.weights[place] : 1) * per_weight;
  }
}

double Effects::mean_in(Index outer, auto value_at) const {
  const Index begin = levels_.starts[outer], end = levels_.starts[outer + 1];
  return weighted_sum(levels_.weights, begin, end, value_at) / outer_weights_[outer];
}

// Takes out any `step` of the inner effects, and then the outer means, a level at a time.
Effects::Sweep Effects::remove_outer(double* values, ColumnEffects& effects,
                                     const std::vector<double>& step) const {
  const Index* const inner = levels_.inner;
  const double* const weights = levels_.weights;
  const auto value_at = [values](Index place) { return values[place]; };
  LevelSums sums(levels_.count(Levels::kInner));
  Index link = 0;
  std::span<const Index> links = links_ ? links_->outer_levels() : std::span<const Index>();
  Sweep sweep;
  for (Index outer = 0; outer < std::ssize(outer_weights_); ++outer) {
    const Index begin = levels_.starts[outer], end = levels_.starts[outer + 1];
    if (begin / kRowsPerCheck != end / kRowsPerCheck) check_interrupt();
    DoubleDouble<double>& effect = effects.of_levels[Levels::kOuter][outer];
    const bool is_link = !links.empty() && links[0] == outer;
    if (is_link) links = links.subspan(1);
    if (!step.empty()) {
      // From the first row's, since on a long chain of levels the effects dwarf their differences.
      const double base = step[inner[begin]];
      effect += {-base};
      for (Index place = begin; is_link && place < end; ++place)
        values[place] -= step[inner[place]] - base;
    }
    // The second time takes out the rounding of the first.
    double mean = 0;
    for (int pass = 0; pass < (step.empty() || is_link ? 2 : 0); ++pass) {
      mean = mean_in(outer, value_at);
      for (Index place = begin; place < end; ++place) values[place] -= mean;
      effect += {mean};
    }
    sweep.moved = max(abs(mean), sweep.moved);
    sweep.size = max(largest_size({values + begin, values + end}), sweep.size);
    sweep.squares +=
        weighted_sum(weights, begin, end, [&](Index at) { return values[at] * values[at]; });
    if (!is_link) continue;

    // Rounding that left a sum unbalanced would spread along a whole chain of levels. So what a row
    // adds to its level is taken, exactly, from that of the first row.
    const auto term_at = [&](Index place) {
      return weights ? weights[place] * values[place] : values[place];
    };
    assert(links_);
    if (links_->is_spread(link++)) {
      sums.add_spread(inner, begin + 1, end, term_at);
    } else {
      for (Index place = begin + 1; place < end; ++place) sums.add(inner[place], {term_at(place)});
    }
    const DoubleDouble<double> total = exact_total(begin + 1, end, term_at);
    sums.add(inner[begin], {-total.high, -total.low});
  }
  sweep.sums = sums.values();
  return sweep;
}

std::optional<ColumnEffects> Effects::remove(double* column) const {
  const Index used = levels_.usable_rows();
  const bool is_in_place = levels_.is_in_order();
  Buffer memory;
  double* const values = is_in_place ? column : doubles(memory.reserve(packs_for(used)));
  for (Index place = 0; !is_in_place && place < used; ++place)
    values[place] = column[levels_.row_at(place)];
  assert(used > 0 && values);
  ColumnEffects effects;
  for (int key = 0; key < levels_.ways; ++key) effects.of_levels[key].resize(levels_.count(key));
  // A power of two changes no digit, so values of an ordinary size stay as they are.
  constexpr double kOrdinary = 0x1p100;
  const double size = unit_for(largest_size({values, values + used}));
  if (size > kOrdinary || size < 1 / kOrdinary) effects.unit = size;
  for (Index place = 0; effects.unit != 1 && place < used; ++place) values[place] /= effects.unit;

  Sweep sweep = remove_outer(values, effects, {});
  // The squares about the mean are those within the outer levels, and those between them.
  const std::vector<DoubleDouble<double>>& means = effects.of_levels[Levels::kOuter];
  const auto from_first = [&](Index outer) {
    return (means[outer].high - means[0].high) + (means[outer].low - means[0].low);
  };
  const auto mean_of_levels = [&](auto value_of) {
    return weighted_sum(outer_weights_.data(), 0, std::ssize(means), value_of) / total_weight_;
  };
  const double shift = mean_of_levels(from_first), mean = means[0].value() + shift;
  const double between =
      mean_of_levels([&](Index outer) { return std::pow(from_first(outer) - shift, 2); });
  const double variance = between + sweep.squares / total_weight_;

  // Each round takes out what rounding and the iteration left in the round before.
  constexpr int kMostRounds = 10;
  constexpr double kShareForSolving = 1e-3;
  const double scale = size / effects.unit;
  bool is_slow = false;
  std::vector<double> step;
  for (int round = 0;; ++round) {
    const double negligible = negligible_move(sweep.size / scale) * scale;
    if (links_ && !links_->solve(sweep.sums, kShareForSolving * negligible, is_slow, step))
      return {};
    if (sweep.moved <= negligible && !(links_ && links_->differ_by_over(step, negligible))) break;
    if (round == kMostRounds) return {};
    for (std::size_t level = 0; level < step.size(); ++level)
      effects.of_levels[Levels::kInner][level] += {step[level]};
    sweep = remove_outer(values, effects, step);
  }

  for (Index place = 0; (!is_in_place || effects.unit != 1) && place < used; ++place)
    column[levels_.row_at(place)] = values[place] * effects.unit;
  const double left = sweep.squares / total_weight_;
  effects.size = std::sqrt(mean * mean + max(0.0, variance - left)) * effects.unit;
  effects.left = std::sqrt(left) * effects.unit;
  effects.about_mean = std::sqrt(variance) * effects.unit;
  return effects;
}

DoubleDouble<double> Effects::at(const ColumnEffects& effects, Index row) const {
  const Index outer = levels_.of_row(Levels::kOuter, row);
  if (outer < 0) return {kNaN, kNaN};
  DoubleDouble<double> total = effects.of_levels[Levels::kOuter][outer];
  if (links_) {
    const Index inner = levels_.of_row(Levels::kInner, row);
    const Index linked = levels_.inner[levels_.starts[outer]];
    if (inner < 0 || links_->component(inner) != links_->component(linked)) return {kNaN, kNaN};
    total += effects.of_levels[Levels::kInner][inner];
  }
  return {total.high * effects.unit, total.low * effects.unit};
}

}  // namespace lw::ols
