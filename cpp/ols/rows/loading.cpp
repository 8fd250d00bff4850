// How ScaledRows are loaded: held if need be, surveyed, and scaled.
#include "ols/rows/reading.hpp"

namespace lw::ols {
namespace {

// Weights down to 2 to this power need no scaling, so long as the heaviest is moderate.
constexpr int kLightestExponent = -600;
constexpr double kLeastNormal = std::numeric_limits<double>::min();

bool needs_no_scale(double size) { return size == 0 || is_moderate(size); }

void divide_by_power_of_two(Lanes* column, Index packs, int exponent) {
  for (Index i = 0; exponent != 0 && i < packs * kLanes; ++i)
    doubles(column)[i] = std::ldexp(doubles(column)[i], -exponent);
}

double weighted_size(const Lanes* column, const Lanes* roots, Index packs) {
  Lanes even = 0.0, odd = 0.0;
  for (Index i = 0; i < packs; ++i) odd = std::exchange(even, max(odd, abs(column[i]) * roots[i]));
  return largest(max(even, odd));
}

// Divides a column by a power of two, if its weighted size is far from 1, and returns the exponent.
// The size counts as no less than `least`.
int scale_column(Lanes* column, const Lanes* roots, Index packs, double least) {
  const double size =
      std::min(max(weighted_size(column, roots, packs), least), std::numeric_limits<double>::max());
  if (needs_no_scale(size)) return 0;
  divide_by_power_of_two(column, packs, std::ilogb(size));
  return std::ilogb(size);
}

// A slab repays a task, and the merging of its triangle.
Index count_slabs(Index rows, int columns) {
  constexpr Index kMostSlabs = 64, kLeastNumbers = 1 << 16, kLeastRowsPerColumn = 16;
  const Index most =
      std::min({kMostSlabs, rows * columns / kLeastNumbers, rows / (kLeastRowsPerColumn * columns),
                rows / (kBlockPacks * kLanes)});
  return Index(std::bit_floor(std::size_t(std::max<Index>(1, most))));
}

// Under relevance, rows count for less than one each.
void count_relevant_rows(const Sample& sample, const double* usable, RowCounts& counts) {
  double most = 0, total = 0, squares = 0;
  for (Index i = 0; i < sample.count; ++i) most = std::max(most, usable[i] * sample.relevance[i]);
  for (Index i = 0; i < sample.count; ++i) {
    const double share = usable[i] * sample.relevance[i] / most;
    total += share;
    squares += share * share;
  }
  counts.effective_rows = total * total / squares;
  counts.relevance_scale = total / squares / most;
}

}  // namespace

bool has_slabs(Index rows, int columns) { return count_slabs(rows, columns) > 1; }

struct ScaledRows::Survey {
  RowCounts counts;
  double heaviest = 0;
  bool has_lost_weights = false;  // that underflowed
  std::vector<double> sizes;      // the largest weighted entry of each column. The first is y's

  void add(const Block<Lanes>& block) {
    Lanes usable = 0.0, weighted = 0.0, most = 0.0, least = kInfinity;
    Mask is_lost{};
    for (Index i = 0; i < block.packs; ++i) {
      const Lanes weight = block.weights[i];
      usable += block.usable[i];
      weighted += block.column(0)[i];
      most = max(most, weight);
      least = min(least, select(weight > 0.0, weight, Lanes(kInfinity)));
      is_lost = is_lost || (block.usable[i] > 0.0 && weight < kLeastNormal);
    }
    if (sum(usable) == 0) return;
    counts.nobs += sum(usable);
    counts.weighted_rows += sum(weighted);
    has_lost_weights = has_lost_weights || any(is_lost);
    counts.lightest_weight = min(counts.lightest_weight, smallest(least));

    const Index first_row = block.first * kLanes;
    Index last = block.packs * kLanes - 1;
    while (doubles(block.usable)[last] == 0) --last;
    counts.newest_row = first_row + last;
    if (largest(most) > heaviest) {
      heaviest = largest(most);
      const double* const weights = doubles(block.weights);
      counts.heaviest_row = first_row + (std::find(weights, weights + last, heaviest) - weights);
    }
    for (int j = 0; j < std::ssize(sizes); ++j) {
      const Lanes* const column = j == 0 ? block.y : block.column(j);
      sizes[j] = max(weighted_size(column, block.roots, block.packs), sizes[j]);
    }
  }

  void merge(const Survey& later) {
    counts.nobs += later.counts.nobs;
    counts.weighted_rows += later.counts.weighted_rows;
    counts.newest_row = std::max(counts.newest_row, later.counts.newest_row);
    if (later.heaviest > heaviest) counts.heaviest_row = later.counts.heaviest_row;
    heaviest = max(heaviest, later.heaviest);
    counts.lightest_weight = min(counts.lightest_weight, later.counts.lightest_weight);
    has_lost_weights = has_lost_weights || later.has_lost_weights;
    for (std::size_t j = 0; j < sizes.size(); ++j) sizes[j] = max(sizes[j], later.sizes[j]);
  }

  bool has_moderate_weights() const {
    return needs_no_scale(heaviest) && std::ilogb(counts.lightest_weight) > kLightestExponent;
  }
};

ScaledRows::ScaledRows(const Source& given, Lanes* y, RowMemory& memory)
    : RowPasses(given.options, given.absorbed, given.columns(), given.sample.group),
      source(given),
      memory_(memory),
      packs_(packs_for(given.sample.count)),
      slabs_(count_slabs(given.sample.count, columns)) {
  transform.exponents.assign(columns, 0);
  transform.origin.assign(columns, 0.0);
  const bool has_low_parts = has_powers() || (absorbed && absorbed->low_parts);
  if (y || has_low_parts || source.sample.relevance) hold(y);

  const Survey found = survey();
  counts = found.counts;
  counts.effective_rows = counts.nobs;
  is_complete_ = !source.panel.weights && counts.nobs == double(source.sample.count);
  counts.has_wide_weights = counts.lightest_weight < found.heaviest * kWideWeights;
  if (source.sample.relevance) count_relevant_rows(source.sample, doubles(whole_.usable), counts);
  if (counts.weighted_rows == 0) return;

  if (needs_scaling(found)) {
    if (!is_held()) hold(nullptr);
    scale_weights(found);
    scale_columns();
  }
  find_origin();
  if (is_held()) set_target(source.target, y ? y : memory_.y.data());
}

ScaledRows::ScaledRows(const Source& chunk, const Transform& given, RowMemory& memory)
    : RowPasses(chunk.options, nullptr, chunk.columns(), 0),
      source(chunk),
      memory_(memory),
      packs_(packs_for(chunk.sample.count)),
      slabs_(1) {
  transform = given;
  const bool are_columns_scaled = std::ranges::count(given.exponents, 0) < columns;
  if (!are_columns_scaled && given.y_exponent == 0 && given.root_weight_exponent == 0) return;
  hold(nullptr);
  Lanes* const y = memory_.y.data();
  for (Index i = 0; i < packs_; ++i) y[i] = only(whole_.weights[i] > 0.0, y[i]);
  divide_by_power_of_two(y, packs_, given.y_exponent);
  divide_by_power_of_two(writable(whole_.weights), packs_, 2 * given.root_weight_exponent);
  divide_by_power_of_two(writable(whole_.roots), packs_, given.root_weight_exponent);
  for (int j = 1; j < columns; ++j)
    divide_by_power_of_two(writable(whole_.column(j)), packs_, given.exponents[j]);
}

ScaledRows::ScaledRows(const ScaledRows& all, std::span<const int> regressors,
                       const Options& options, RowMemory& memory)
    : RowPasses(options, nullptr, int(regressors.size()) + 1, 0),
      source(all.source),
      memory_(memory),
      packs_(all.packs_),
      slabs_(1),
      whole_(all.whole()) {
  assert(!all.absorbed && !all.has_powers());
  counts = all.counts;
  transform = all.transform;
  transform.exponents.resize(columns);
  transform.origin.resize(columns);
  Lanes* const copies = memory.held.reserve(columns * whole_.stride);
  for (int place = 0; place < columns; ++place) {
    const int j = place == 0 ? 0 : regressors[place - 1];
    transform.exponents[place] = all.transform.exponents[j];
    transform.origin[place] = all.transform.origin[j];
    std::copy_n(all.whole().column(j), packs_, copies + place * whole_.stride);
  }
  whole_.columns = copies;
  memory.residuals.reserve(packs_);
}

void ScaledRows::hold(Lanes* y) {
  const Sample& sample = source.sample;
  if (!y) {
    y = memory_.y.reserve(packs_);
    sample.copy(source.panel.y, source.target, 0, sample.count, doubles(y));
  }
  const Panel* const low_parts = absorbed ? absorbed->low_parts : nullptr;
  const bool has_low_columns = has_powers() || low_parts;
  const Index stride = packs_ | 1;  // odd, so that columns fall in different cache sets
  const Index vectors = BlockMemory::kFirstColumn + Index{columns} * (has_low_columns ? 2 : 1);
  const BlockMemory held{memory_.held.reserve(vectors * stride), stride};
  memory_.residuals.reserve(packs_);
  // By blocks, so that row-major input is read from memory once.
  for_each_slab([&](Index slab, Scratch&) {
    for (Index index = slab_edge(slab); index < slab_edge(slab + 1); ++index) {
      if (index > 0) check_interrupt();
      const Index first = index * kBlockPacks;
      read_block(source, first, std::min(kBlockPacks, packs_ - first), y + first, held.from(first));
    }
  });
  whole_ = held.view(0, packs_, y);
  if (has_low_columns) whole_.low_columns = held.column(columns);
  if (has_powers()) transform.shift = raise_to_powers(held, packs_, columns);
  if (!low_parts) return;
  std::fill_n(held.column(columns), packs_, Lanes(0.0));
  for (int j = 1; j < columns; ++j) {
    Lanes* const lows = held.column(columns + j);
    sample.copy(low_parts->x.column(j - 1), source.target, 0, sample.count, doubles(lows));
    for (Index i = 0; i < packs_; ++i) lows[i] = only(whole_.weights[i] > 0.0, lows[i]);
  }
}

ScaledRows::Survey ScaledRows::survey() const {
  Survey empty;
  empty.sizes.resize(columns);
  return reduce(std::move(empty),
                [](Survey& survey, const Block<Lanes>& block, Scratch&) { survey.add(block); });
}

// What a column's size counts as at least, for a ridge on it or for the effects that it had. Column
// 0 stands for y.
double ScaledRows::least_size(int column, double heaviest_root) const {
  const double ridge = restrictions && column > 0 ? restrictions->ridge[column] : 0;
  const double penalty = times_power_of_two(std::sqrt(ridge), -transform.root_weight_exponent);
  return max(penalty, absorbed ? absorbed->levels[column] * heaviest_root : 0);
}

bool ScaledRows::needs_scaling(const Survey& survey) const {
  if (!survey.has_moderate_weights() || survey.has_lost_weights) return true;
  // A held y is scaled apart, since the next target may need another scale.
  for (int j = is_held() ? 1 : 0; j < columns; ++j) {
    if (!needs_no_scale(max(survey.sizes[j], least_size(j, std::sqrt(survey.heaviest)))))
      return true;
  }
  return false;
}

// The heaviest row's weight becomes about 1, or more if that keeps the lightest from underflowing.
void ScaledRows::scale_weights(const Survey& survey) {
  constexpr int kHeaviestExponent = 800;
  Lanes* const weights = writable(whole_.weights);
  const int top = std::ilogb(survey.heaviest), bottom = std::ilogb(counts.lightest_weight);
  const int needed = std::clamp(bottom - kLightestExponent, top - kHeaviestExponent, top);
  const int exponent = survey.has_moderate_weights() ? 0 : needed / 2;
  transform.root_weight_exponent = exponent;
  divide_by_power_of_two(weights, packs_, 2 * exponent);
  for (Index i = 0; i < packs_; ++i) writable(whole_.roots)[i] = sqrt(weights[i]);

  // Weights that underflowed, in decay or just now, have lost their digits. A column that only
  // rows near them hold then counts as empty, as it does in the rolling kernel.
  constexpr double kFaint = 0x1p-900;
  const bool were_lost = survey.has_lost_weights && source.sample.relevance;
  double faint = were_lost ? std::ldexp(kFaint, -2 * exponent) : 0;
  if (bottom - 2 * exponent < std::ilogb(kLeastNormal)) faint = std::max(faint, kFaint);
  for (int j = 1; faint > 0 && j < columns; ++j) {
    Lanes* const column = writable(whole_.column(j));
    Mask is_seen{};
    for (Index i = 0; i < packs_; ++i)
      is_seen = is_seen || (weights[i] > faint && column[i] != 0.0);
    if (!any(is_seen)) std::fill_n(column, packs_, Lanes(0.0));
  }
}

void ScaledRows::scale_columns() {
  const double heaviest_root = doubles(whole_.roots)[counts.heaviest_row];
  for (int j = 1; j < columns; ++j) {
    const int exponent = scale_column(writable(whole_.column(j)), whole_.roots, packs_,
                                      least_size(j, heaviest_root));
    transform.exponents[j] = exponent;
    if (whole_.low_columns)
      divide_by_power_of_two(writable(whole_.low_columns + j * whole_.stride), packs_, exponent);
  }
}

void ScaledRows::find_origin() {
  constexpr Index kBlockRows = kBlockPacks * kLanes;
  const Block<Lanes> rows = block(counts.heaviest_row / kBlockRows, memory_.scratch);
  const Index i = counts.heaviest_row % kBlockRows;
  for (int j = 1; intercept() && j < columns; ++j) transform.origin[j] = doubles(rows.column(j))[i];
  transform.y_origin = doubles(rows.y)[i];
  transform.heaviest_root = doubles(rows.roots)[i];
}

void ScaledRows::set_target(Index target, Lanes* y) {
  assert(is_held());
  source.target = target;
  whole_.y = y;
  if (counts.weighted_rows == 0) return;
  for (Index i = 0; i < packs_; ++i) y[i] = only(whole_.weights[i] > 0.0, y[i]);
  transform.y_exponent =
      scale_column(y, whole_.roots, packs_, least_size(0, transform.heaviest_root));
  transform.y_origin = doubles(y)[counts.heaviest_row];
  if (!absorbed || !absorbed->low_parts) return;

  Lanes* const lows = memory_.low_y.reserve(packs_);
  source.sample.copy(absorbed->low_parts->y, target, 0, source.sample.count, doubles(lows));
  for (Index i = 0; i < packs_; ++i) lows[i] = only(whole_.weights[i] > 0.0, lows[i]);
  divide_by_power_of_two(lows, packs_, transform.y_exponent);
  whole_.low_y = lows;
}

}  // namespace lw::ols
