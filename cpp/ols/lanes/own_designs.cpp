#include "ols/lanes/own_designs.hpp"

#include "linalg/eigenvalue.hpp"
#include "model/statistics.hpp"
#include "ols/factor/factorisation.hpp"
#include "ols/report/residual_sums.hpp"

namespace lw::ols {

Index most_rows_in_lanes(const Call& call) {
  // Beyond so many numbers of [1 X y], a fit fills the lanes well enough with its own rows, and one
  // that came here alone would be the slower for it.
  constexpr Index kMostNumbers = 2304;
  const Options& options = call.options;
  const Index size = call.panel.regressors + (options.intercept ? 1 : 0);
  // LaneClusters takes one way, and each lag costs it as much as a row.
  constexpr Index kMostLags = 256;
  if (call.clusters.ways > 1 || options.hac_lags > kMostLags) return -1;
  if (!call.is_plain() || size > kLargestInLanes) return -1;
  return kMostNumbers / (call.panel.regressors + 2);
}

template <class V>
OwnDesigns<V>::OwnDesigns(const Call& call)
    : call_(call),
      options_(call.options),
      columns_(call.panel.regressors + 1),
      rows_(call.panel, call.options.intercept),
      reflectors_(columns_) {
  qr_.kept.reserve(columns_);
  for (int j = options_.intercept ? 0 : 1; j < columns_; ++j) qr_.kept.push_back(j);
}

template <class V>
void OwnDesigns<V>::factor() {
  // Each block waits for a root and a division in each column, so it is as long as the first cache
  // allows.
  constexpr Index kRowsInCache = 400;  // of one column
  const Index length = kRowsInCache / columns_, stride = length | 1;
  r_.assign(Index{columns_ + 1} * columns_, V(0.0));
  V* const memory = reserve_for<V>(scratch_, columns_ * stride);
  const auto add_block = [&](const Block<V>& block) {
    const Reflections<V, V> reflections{.r = r_.data(),
                                        .pivots = columns_,
                                        .columns = columns_,
                                        .reflectors = reflectors_.data(),
                                        .vectors = memory,
                                        .packs = block.packs,
                                        .stride = stride};
    const V* const roots = block.roots;
    for (Index group = 0; group < columns_; group += kReflectedTogether) {
      const int width = int(std::min<Index>(kReflectedTogether, columns_ - group));
      for (Index place = group; place < group + width; ++place) {
        const int j = column_at(place, columns_, options_.intercept);
        const V* const from = block.column(j);
        const V origin = rows_.origin[j];
        V* const to = memory + place * stride;
        for (Index i = 0, rows = block.packs; i < rows; ++i) to[i] = (from[i] - origin) * roots[i];
      }
      reflections.reduce_group(group, width, memory + group * stride);
    }
  };
  rows_.whole.for_each_part(add_block, length);
}

// Without an intercept. Returns the lanes where it is clear whether the regressors span a constant.
template <class V>
MaskOf<V> OwnDesigns<V>::find_constant() {
  const Index ones = columns_ - 1;
  const V tolerance = rank_tolerance(rows_.nobs);
  V squares = 0.0;
  for (Index i = 0; i <= ones; ++i) squares = fma(r(i, ones), r(i, ones), squares);
  const V left = abs(r(ones, ones)) / sqrt(squares);
  // The least singular value is no more than what is left.
  qr_.spans_constant = left < tolerance / 2.0;
  qr_.constant.resize(ones);
  for (Index i = 0; i < ones; ++i) qr_.constant[i] = r(i, ones);
  back_substitute([&](Index i, Index j) { return r(i, j); }, ones, 1, qr_.constant.data(), 1);
  const V loosest = options_.precision.loosest(tolerance);
  return qr_.spans_constant || clearly_lacks_constant(left, qr_.condition_bound, loosest, columns_);
}

// The least singular value comes from the inverse, since the products of columns lose its digits.
template <class V>
V OwnDesigns<V>::find_condition_number(const V* raw_norms) {
  if (options_.x_origin != 0) {
    const V deviation = r(1, 1) / r(0, 0);
    const V mean = options_.x_origin + rows_.origin[1] + r(0, 1) / r(0, 0);
    return condition_of_line<V>(mean, deviation * deviation);
  }
  const Index size = qr_.inverse.size;
  const std::vector<V>& g = qr_.inverse.g;
  const auto raw = [&](Index i, Index j) {
    return i == 0 ? fma(r(0, 0), rows_.origin[qr_.kept[j]], r(0, j)) : r(i, j);
  };
  V products[kLargestInLanes * kLargestInLanes], inverted[kLargestInLanes * kLargestInLanes];
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i <= j; ++i) {
      V product = 0.0, entry = 0.0;
      for (Index k = 0; k <= i; ++k) product = fma(raw(k, i), raw(k, j), product);
      for (Index k = j; k < size; ++k) entry = fma(g[i * size + k], g[j * size + k], entry);
      const V norms = raw_norms[i] * raw_norms[j];
      products[j * size + i] = product / norms;
      inverted[j * size + i] = entry * norms;
    }
  }
  return sqrt(largest_eigenvalue(products, int(size), qr_.is_clear) *
              largest_eigenvalue(inverted, int(size), qr_.is_clear));
}

template <class V>
void OwnDesigns<V>::factorise() {
  const double fewest = max(options_.min_obs, options_.fewest_rows(columns_ - 1));
  qr_.has_enough_rows = !(rows_.nobs < fewest);
  leverage_.clear();
  factor();
  Inverse<V>& inverse = qr_.inverse;
  inverse.invert([&](Index i, Index j) { return r(i, j); },
                 Centred<V>{qr_.kept, rows_.origin.data()}, options_.intercept);

  MaskOf<V> is_clear =
      qr_.has_enough_rows && is_moderate(rows_.heaviest) && is_moderate(rows_.lightest);
  V raw_norms[kLargestInLanes];  // about 0, and not about the origin
  for (Index j = 0; j < inverse.size; ++j) {
    const V top = fma(r(0, 0), rows_.origin[qr_.kept[j]], r(0, j));
    V squares = top * top;
    for (Index i = 1; i <= j; ++i) squares = fma(r(i, j), r(i, j), squares);
    raw_norms[j] = sqrt(squares);
    is_clear = is_clear && is_moderate(raw_norms[j]);
  }
  qr_.condition_bound = inverse.condition_bound(inverse.g, raw_norms);
  const V loosest = options_.precision.loosest(rank_tolerance(rows_.nobs));
  is_clear = is_clear && is_clearly_full(qr_.condition_bound, loosest);
  qr_.spans_constant = !MaskOf<V>{};
  if (!options_.intercept) is_clear = find_constant() && is_clear;
  qr_.is_clear = is_clear;
  if (call_.outputs.wants(kConditionNumber))
    qr_.condition_number = find_condition_number(raw_norms);
}

template <class V>
bool OwnDesigns<V>::load(std::span<const Seat> seats) {
  if (rows_.load(seats)) {
    note_path<"shared factorisation in lanes">();
  } else {
    factorise();
  }
  return true;
}

template <class V>
const V* OwnDesigns<V>::leverage() {
  if (!leverage_.empty()) return leverage_.data();
  leverage_.assign(rows_.whole.packs, V(0.0));
  V* const memory = reserve_for<V>(scratch_, 2 * qr_.inverse.size * kBlockStride);
  const Centred<V> kept{qr_.kept, rows_.origin.data()};
  rows_.whole.for_each_part([&](const Block<V>& block) {
    const Columns<V> q = orthonormal_rows(block, kept, qr_.inverse, memory, kBlockStride);
    add_leverage(block, q, &leverage_[block.first]);
  });
  return leverage_.data();
}

template class OwnDesigns<double>;
template class OwnDesigns<Lanes>;

}  // namespace lw::ols
