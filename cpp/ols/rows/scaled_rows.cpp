// The passes over ScaledRows.
#include "ols/rows/scaled_rows.hpp"

#include "ols/rows/reading.hpp"

namespace lw::ols {

Block<Lanes> ScaledRows::block(Index index, Scratch& scratch) const {
  const Index first = index * kBlockPacks;
  const Index packs = std::min(kBlockPacks, packs_ - first);
  if (is_held()) return whole_.part(first, packs);

  note_path<"rows read again">();
  const Index vectors = BlockMemory::kFirstColumn + columns + 1;
  const BlockMemory memory{scratch.block.reserve(vectors * kBlockStride), kBlockStride};
  Lanes* const y = memory.column(columns);
  const Index rows = std::min(packs * kLanes, source.sample.count - first * kLanes);
  source.sample.copy(source.panel.y, source.target, first * kLanes, rows, doubles(y));
  if (is_complete_ && rows == packs * kLanes) {
    read_complete_block(source, first, packs, memory);
    return memory.view(first, packs, y);
  }
  read_block(source, first, packs, y, memory);
  const Block<Lanes> read = memory.view(first, packs, y);
  for (Index i = 0; i < packs; ++i) y[i] = only(read.weights[i] > 0.0, y[i]);
  return read;
}

void ScaledRows::for_each_slab(const std::function<void(Index slab, Scratch&)>& visit) const {
  if (slabs_ == 1) return visit(0, memory_.scratch);
  note_path<"one fit in slabs">();
  parallel_for(slabs_, source.threads, [&]() -> Worker {
    return [&, scratch = std::make_shared<Scratch>()](Index slab) { visit(slab, *scratch); };
  });
}

void ScaledRows::write_weighted(const Block<Lanes>& block, int column, double* to) const {
  const bool is_y = column == columns;
  const Lanes* const from = is_y ? block.y : block.column(column);
  const Lanes origin = is_y ? only(intercept(), transform.y_origin) : transform.origin[column];
  const Lanes* const roots = block.roots;
  for (Index i = 0, packs = block.packs; i < packs; ++i)
    ((from[i] - origin) * roots[i]).store(to + i * kLanes);
}

void ScaledRows::factor(bool with_y, Triangle& triangle) const {
  static_assert(Triangle::kBlockRows == kBlockPacks * kLanes);
  std::vector<Triangle> later(slabs_ - 1);
  for_each_slab([&](Index slab, Scratch& scratch) {
    Triangle& own = slab == 0 ? triangle : later[slab - 1];
    own.reset(columns, columns + with_y, options.method);
    for (Index index = slab_edge(slab); index < slab_edge(slab + 1); ++index) {
      if (index > 0) check_interrupt();
      const Block<Lanes> rows = block(index, scratch);
      own.add_rows(rows.packs * kLanes, [&](Index place, Index, Index, double* to) {
        write_weighted(rows, place == columns ? columns : column_at(place, columns, intercept()),
                       to);
      });
    }
    if (slab > 0) own.release_block();
  });
  for (const Triangle& other : later) triangle.merge(other);
}

Start<double> ScaledRows::start(std::span<const int> of_columns) const {
  Start<double> total;
  total.clear(std::ssize(of_columns));
  memory_.start.clear(std::ssize(of_columns));
  const auto add = [&](Start<Lanes>& sums, const Block<Lanes>& rows, Scratch&) {
    sums.add(rows, centred(of_columns), transform.y_origin, intercept());
  };
  sum_strands(memory_.start, add, total);
  return total;
}

Misfit<double> ScaledRows::measure(std::span<const int> of_columns,
                                   const DoubleDouble<double>* coefficients,
                                   const TermSizes<double>* sizes) const {
  Misfit<double> total;
  total.clear(std::ssize(of_columns));
  memory_.misfit.clear(std::ssize(of_columns));
  const auto add = [&](Misfit<Lanes>& sums, const Block<Lanes>& rows, Scratch&) {
    Lanes* const kept = is_held() ? kept_residuals() + rows.first : nullptr;
    sums.add(rows, of_columns, coefficients, sizes, kept);
  };
  sum_strands(memory_.misfit, add, total);
  return total;
}

std::vector<Peak<double>> ScaledRows::peaks() const {
  std::vector<Peak<double>> peaks(columns);
  Scratch own;  // since a pass may be under way
  for (Index index = 0; index < blocks(); ++index) {
    check_interrupt();
    const Block<Lanes> rows = block(index, own);
    for (int j = 1; j < columns; ++j) {
      const double unit = std::ldexp(1.0, transform.exponents[j]);
      for (Index i = 0; i < rows.packs * kLanes; ++i)
        peaks[j].add(doubles(rows.column(j))[i] * unit, doubles(rows.roots)[i]);
    }
  }
  return peaks;
}

double ScaledRows::spike_ratio() const {
  if (has_powers()) return 0;
  return absorbed ? absorbed->spike_ratio() : worst_ratio(peaks());
}

}  // namespace lw::ols
