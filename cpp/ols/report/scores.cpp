#include "ols/report/scores.hpp"

#include <numeric>

#include "linalg/gram_schmidt.hpp"
#include "model/statistics.hpp"
#include "ols/report/cluster_sums.hpp"
#include "ols/report/row_results.hpp"

namespace lw::ols {
namespace {

// Beside fixed effects, rows of leverage 1 may be many, and need not be orthogonal. This leaves of
// each from `first` on what the intercept and the earlier ones do not span, unless that is nothing.
void keep_new_directions(std::vector<double>& rows, std::size_t first,
                         const Inverse<double>& inverse) {
  const double negligible = least_move_at_leverage_one(inverse.rounding);
  const Index size = inverse.size;
  std::size_t kept = first;
  for (std::size_t next = first; next < rows.size(); next += size) {
    double* const row = &rows[kept];
    if (next != kept) std::copy_n(&rows[next], size, row);
    row[0] = 0;
    remove_span({rows.data(), row}, {row, row + size});
    if (std::inner_product(row, row + size, row, 0.0) > negligible * negligible) kept += size;
  }
  rows.resize(kept);
}

class Scorer {
 public:
  Scorer(const ScaledRows& rows, const Fit& fit, const Readout<double>* readout)
      : size(readout ? readout->count : fit.qr->inverse.size),
        rows_(rows),
        fit_(fit),
        readout_(readout) {
    if (!readout) return;
    transposed_.resize(readout->size * size);
    for (Index i = 0; i < size; ++i) {
      for (Index k = 0; k < readout->size; ++k) transposed_[k * size + i] = readout->row(i)[k];
    }
  }

  // They lie in `scratch`. What it learns of the leverage goes to `sums`.
  Columns<Lanes> scores_of(const Block<Lanes>& block, Scratch& scratch, ScoreSums& sums) const {
    const Index spare = readout_ ? size : 0;
    const Columns<Lanes> q = find_orthonormal_rows(rows_, *fit_.qr, block, scratch, spare);
    Lanes pulls[kBlockPacks];
    find_final_residuals(rows_, fit_.solution, block, pulls);
    for (Index i = 0; i < block.packs; ++i) pulls[i] *= block.weights[i];
    if (needs_leverage(rows_.options.cov)) allow_for_leverage(block, q, pulls, sums);
    scale_rows(q, pulls);
    if (!readout_) return q;
    const Columns<Lanes> influence{q[q.count], size, q.packs, q.stride};
    const Pattern pattern = readout_->is_triangular ? Pattern::kLower : Pattern::kFull;
    multiply(q, transposed_.data(), pattern, influence);
    return influence;
  }

  const Index size;

 private:
  void allow_for_leverage(const Block<Lanes>& block, const Columns<Lanes>& q, Lanes* pulls,
                          ScoreSums& sums) const {
    const Inverse<double>& inverse = fit_.qr->inverse;
    const std::size_t known = sums.unmeasured_rows.size();
    Lanes leverage[kBlockPacks];
    find_leverage(rows_, block, q, leverage);
    for (Index i = 0; i < block.packs; ++i) {
      const Lanes room = 1.0 - leverage[i];
      sums.has_little_room = sums.has_little_room || any(room < kRoomOfSpike);
      const Mask is_leverage_one = !(room > inverse.rounding);
      pulls[i] = unless(is_leverage_one, pulls[i] / divisor_of_residual(rows_.options.cov, room));
      for (int lane = 0; any(is_leverage_one) && lane < kLanes; ++lane) {
        for (Index k = 0; is_leverage_one[lane] && k < q.count; ++k)
          sums.unmeasured_rows.push_back(q[k][i][lane] * block.roots[i][lane]);
      }
    }
    if (rows_.absorbed) keep_new_directions(sums.unmeasured_rows, known, inverse);
  }

  const ScaledRows& rows_;
  const Fit& fit_;
  const Readout<double>* readout_;
  std::vector<double> transposed_;
};

ScoreSums sum_by_row(const ScaledRows& rows, const Fit& fit, const Scorer& scorer) {
  ScoreSums empty;
  empty.squares.emplace_back(scorer.size * scorer.size);
  ScoreSums sums = rows.reduce(
      std::move(empty), [&](ScoreSums& own, const Block<Lanes>& block, Scratch& scratch) {
        add_products(scorer.scores_of(block, scratch, own), own.squares[0].data());
      });
  if (rows.absorbed) keep_new_directions(sums.unmeasured_rows, 0, fit.qr->inverse);
  return sums;
}

// A singleton has a residual of 0 and moves no slope, so it is no evidence of any variance.
void mark_evidence(const ScaledRows& rows, const Block<Lanes>& block, Lanes* usable) {
  std::copy_n(block.usable, block.packs, usable);
  if (!rows.absorbed || rows.absorbed->is_singleton.empty()) return;
  const std::span<const char> is_singleton =
      rows.absorbed->is_singleton.subspan(block.first * kLanes);
  for (Index i = 0; i < std::min<Index>(block.packs * kLanes, std::ssize(is_singleton)); ++i) {
    if (is_singleton[i]) doubles(usable)[i] = 0;
  }
}

using Ways = std::span<const std::unique_ptr<ClusterSums>>;

void add_on_one_thread(const ScaledRows& rows, const Scorer& scorer, Ways ways) {
  ScoreSums unused;
  for (const auto& way : ways) way->find_last_rows();
  for (Index index = 0; index < rows.blocks(); ++index) {
    if (index > 0) check_interrupt();
    const Block<Lanes> block = rows.block(index, rows.scratch());
    const Columns<Lanes> scores = scorer.scores_of(block, rows.scratch(), unused);
    Lanes evidence[kBlockPacks];
    mark_evidence(rows, block, evidence);
    for (const auto& way : ways) way->add(block.first * kLanes, doubles(evidence), scores);
  }
}

// Each way takes the rows in order. So while the threads find the scores of one *batch* of blocks,
// each way takes those of the batch before.
void add_on_threads(const ScaledRows& rows, const Scorer& scorer, Ways ways, Threads threads) {
  constexpr Index kPacksInBatch = (Index{1} << 20) / sizeof(Lanes);  // to stay in the caches
  const Index block_size = (scorer.size + 1) * kBlockStride;  // the last column marks the evidence
  const Index batch = std::max<Index>(threads.count, kPacksInBatch / block_size);
  const Index packs = packs_for(rows.source.sample.count);
  Buffer buffer;
  buffer.reserve(2 * batch * block_size);
  const auto scores_of = [&](Index index) {
    return Columns<Lanes>{buffer.data() + index % (2 * batch) * block_size, scorer.size,
                          std::min(kBlockPacks, packs - index * kBlockPacks), kBlockStride};
  };
  const auto find_scores = [&](Index index, Scratch& scratch) {
    const Block<Lanes> block = rows.block(index, scratch);
    ScoreSums unused;
    const Columns<Lanes> found = scorer.scores_of(block, scratch, unused), kept = scores_of(index);
    for (Index k = 0; k < found.count; ++k) std::copy_n(found[k], found.packs, kept[k]);
    mark_evidence(rows, block, kept[scorer.size]);
  };
  const auto add_batch = [&](Index first, ClusterSums& way) {
    if (first < 0) return way.find_last_rows();
    for (Index index = first; index < std::min(first + batch, rows.blocks()); ++index) {
      const Columns<Lanes> scores = scores_of(index);
      way.add(index * kBlockPacks * kLanes, doubles(scores[scorer.size]), scores);
    }
  };

  std::vector<Index> tasks;
  for (Index first = 0; first < rows.blocks() + batch; first += batch)
    tasks.push_back(std::ssize(ways) + std::clamp<Index>(rows.blocks() - first, 0, batch));
  parallel_stages(tasks, threads, [&]() -> StageWorker {
    return [&, scratch = std::make_shared<Scratch>()](int stage, Index task) {
      const Index first = stage * batch;
      if (task < std::ssize(ways)) {
        add_batch(first - batch, *ways[ways.size() - 1 - task]);  // the last has the most clusters
      } else {
        find_scores(first + task - std::ssize(ways), *scratch);
      }
    };
  });
}

ScoreSums sum_by_cluster(const ScaledRows& rows, const Scorer& scorer, const Clusters& clusters,
                         ClusterMemory& memory) {
  std::array<std::unique_ptr<ClusterSums>, 3> all;
  const std::span ways = std::span(all).first(std::max<Index>(1, clusters.ways));
  for (Index way = 0; way < std::ssize(ways); ++way)
    ways[way] = std::make_unique<ClusterSums>(rows, clusters, way, scorer.size, memory);
  if (rows.threads().count == 1) {
    add_on_one_thread(rows, scorer, ways);
  } else {
    add_on_threads(rows, scorer, ways, rows.threads());
  }
  ScoreSums sums;
  for (std::size_t way = 0; way < ways.size(); ++way) {
    sums.squares.push_back(ways[way]->finish());
    sums.cluster_counts[way] = double(ways[way]->count());
  }
  return sums;
}

}  // namespace

void ScoreSums::merge(const ScoreSums& other) {
  assert(squares.size() == 1);  // clusters cannot be summed in parts
  for (std::size_t at = 0; at < squares[0].size(); ++at) squares[0][at] += other.squares[0][at];
  unmeasured_rows.insert(unmeasured_rows.end(), other.unmeasured_rows.begin(),
                         other.unmeasured_rows.end());
  has_little_room = has_little_room || other.has_little_room;
}

ScoreSums sum_scores(const ScaledRows& rows, const Fit& fit, const Readout<double>* readout,
                     const Clusters& clusters, ClusterMemory& memory) {
  const Scorer scorer(rows, fit, readout);
  if (is_by_cluster(rows.options.cov)) return sum_by_cluster(rows, scorer, clusters, memory);
  return sum_by_row(rows, fit, scorer);
}

}  // namespace lw::ols
