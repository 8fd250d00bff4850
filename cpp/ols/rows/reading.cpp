#include "ols/rows/reading.hpp"

namespace lw::ols {

void read_block(const Source& source, Index first, Index packs, const Lanes* y,
                const BlockMemory& to) {
  assert(packs <= kBlockPacks);
  const Panel& panel = source.panel;
  const Sample& sample = source.sample;
  const Index rows = std::min(packs * kLanes, sample.count - first * kLanes);
  const auto copy = [&](const Strided& from, Lanes* column) {
    sample.copy(from, source.target, first * kLanes, rows, doubles(column));
  };
  Lanes* const weights = to.vector(BlockMemory::kWeights);
  if (panel.weights) copy(panel.weights, weights);

  Lanes zeros[kBlockPacks];  // or NaN, in a row with a value that is not finite
  for (Index i = 0; i < packs; ++i) zeros[i] = y[i] * 0.0;
  for (int j = 1; j <= panel.regressors; ++j) {
    Lanes* const column = to.column(j);
    copy(panel.x.column(j - 1), column);
    for (Index i = 0; i < packs; ++i) zeros[i] = fma(column[i], 0.0, zeros[i]);
  }

  const bool has_weights = panel.weights || sample.relevance;
  for (Index i = 0; i < packs; ++i) {
    Lanes weight = panel.weights ? weights[i] : Lanes(1.0);
    const Mask is_usable = weight > 0.0 && zeros[i] == 0.0;
    if (sample.relevance) weight *= sample.relevance_of(first + i);
    weight = only(is_usable, weight);
    const Mask has_weight = weight > 0.0;
    to.vector(BlockMemory::kUsable)[i] = only(is_usable, Lanes(1.0));
    weights[i] = weight;
    to.vector(BlockMemory::kRoots)[i] = has_weights ? sqrt(weight) : weight;
    to.column(0)[i] = only(has_weight, Lanes(1.0));
    if (!any(!has_weight)) continue;
    for (int j = 1; j <= panel.regressors; ++j) to.column(j)[i] = only(has_weight, to.column(j)[i]);
  }
}

void read_complete_block(const Source& source, Index first, Index packs, const BlockMemory& to) {
  for (Index vector = 0; vector <= BlockMemory::kFirstColumn; ++vector)
    std::fill_n(to.vector(vector), packs, Lanes(1.0));
  for (int j = 1; j <= source.panel.regressors; ++j) {
    source.sample.copy(source.panel.x.column(j - 1), source.target, first * kLanes, packs * kLanes,
                       doubles(to.column(j)));
  }
}

Shift raise_to_powers(const BlockMemory& rows, Index packs, int columns) {
  const Shift shift = Shift::of(rows.column(1), rows.vector(BlockMemory::kWeights), packs);
  for (Index i = 0; i < packs; ++i) {
    const Lanes has_weight = rows.column(0)[i];
    DoubleDouble<Lanes> u = shift(rows.column(1)[i]);
    u = {u.high * has_weight, u.low * has_weight};
    rows.column(columns)[i] = 0.0;
    DoubleDouble<Lanes> power = u;
    for (int j = 1; j < columns; ++j) {
      rows.column(j)[i] = power.high;
      rows.column(columns + j)[i] = power.low;
      power = normalised(power * u);
    }
  }
  return shift;
}

}  // namespace lw::ols
