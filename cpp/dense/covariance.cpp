#include "dense/covariance.hpp"

#include "model/statistics.hpp"

namespace lw {
namespace {

constexpr Index kPacksPerCheck = 32;

// Calls visit(pack, q, leverage), where q holds the pack's rows in the orthonormal basis.
template <class Visit>
void for_each_pack(const Design& design, Buffer& scratch, Visit visit) {
  const Index size = design.kept.size();
  Lanes* const q = scratch.reserve(2 * size);
  for (Index pack = 0; pack < design.packs(); ++pack) {
    if (pack % kPacksPerCheck == kPacksPerCheck - 1) check_interrupt();
    design.orthonormal_rows(pack, q + size, q);
    Lanes squares = 0.0;
    for (Index k = 0; k < size; ++k) squares = fma(design.weights()[pack] * q[k], q[k], squares);
    visit(pack, q, squares);
  }
}

double dot(const Lanes* a, const Lanes* b, Index packs) {
  LongSum total;
  for (Index i = 0; i < packs; ++i) total.add(a[i], b[i]);
  return total.value();
}

}  // namespace

const Lanes* Covariance::leverage(const Design& design) {
  Lanes* const result = leverage_.reserve(design.packs());
  for_each_pack(design, row_, [&](Index pack, const Lanes*, LanesRef h) { result[pack] = h; });
  return result;
}

// How much each row's residual moves each coefficient. Summing the squares of these, and not
// forming the sandwich's filling first, lets nothing cancel.
void Covariance::find_influence(const Design& design, const Lanes* residuals,
                                bool on_coefficients) {
  const Index size = design.kept.size();
  stride_ = design.packs() | 1;
  influence_.reserve(size * stride_);
  for_each_pack(design, row_, [&](Index pack, const Lanes* q, LanesRef leverage) {
    Lanes pull = design.weights()[pack] * residuals[pack];
    if (kind_ == CovarianceKind::kHc2 || kind_ == CovarianceKind::kHc3) {
      const Lanes room = select(1.0 - leverage > design.rounding, 1.0 - leverage, Lanes(kNaN));
      pull = pull / (kind_ == CovarianceKind::kHc2 ? sqrt(room) : room);
    }
    for (Index i = 0; i < size; ++i) {
      Lanes entry = unless(on_coefficients, q[i]);
      for (Index k = design.t_is_triangular ? i : 0; on_coefficients && k < size; ++k) {
        entry = fma(design.g[i * size + k], q[k], entry);
      }
      influence(i)[pack] = entry * pull;
    }
  });
}

// Lags count usable rows, so the others are taken out. Returns how many rows are left.
Index Covariance::close_gaps(const Design& design) {
  const double* const usable = doubles(design.usable());
  const Index padded = design.packs() * kLanes;
  for (std::size_t k = 0; k < design.kept.size(); ++k) {
    double* const column = doubles(influence(k));
    Index rows = 0;
    for (Index i = 0; i < padded; ++i) {
      if (usable[i] != 0) column[rows++] = column[i];
    }
    std::fill(column + rows, column + padded, 0.0);
  }
  return Index(design.nobs);
}

// Each entry plus twice its Bartlett-weighted predecessors.
const Lanes* Covariance::smooth(const Lanes* column, Index rows) {
  Lanes* const result = smoothed_.reserve(stride_);
  std::copy_n(column, packs_for(rows), result);
  for (Index lag = 1; lag <= hac_lags_ && lag < rows; ++lag) {
    if (rows > 4096) check_interrupt();
    const double weight = 2 * (1 - double(lag) / (double(hac_lags_) + 1));
    for (Index i = lag; i < rows; ++i) doubles(result)[i] += weight * doubles(column)[i - lag];
  }
  return result;
}

// Leaves each cluster's total influence in smoothed_, and returns how many have a usable row.
Index Covariance::sum_clusters(const Design& design, const Sample& sample, Index way) {
  const auto cluster = [&](Index i) {
    return clusters_.of(way, sample.grouping.row(sample.begin + i));
  };
  place_of_cluster_.resize(clusters_.rows, -1);
  places_.assign(sample.count, 0);  // the other rows have no influence
  Index count = 0;
  for (Index i = 0; i < sample.count; ++i) {
    if (doubles(design.usable())[i] == 0) continue;
    Index& place = place_of_cluster_[cluster(i)];
    places_[i] = place = place < 0 ? count++ : place;
  }
  for (Index i = 0; i < sample.count; ++i) place_of_cluster_[cluster(i)] = -1;

  const Index size = design.kept.size(), packs = packs_for(count);
  std::fill_n(smoothed_.reserve(size * packs), size * packs, Lanes(0.0));
  for (Index k = 0; k < size; ++k) {
    double* const totals = doubles(smoothed_.data() + k * packs);
    for (Index i = 0; i < sample.count; ++i) totals[places_[i]] += doubles(influence(k))[i];
  }
  return count;
}

void Covariance::compute(const Design& design, const Sample& sample, const Lanes* residuals,
                         Part part, std::vector<double>& matrix) {
  const Index size = design.kept.size();
  const bool whole = part != kDiagonal;
  matrix.resize(size * size);
  for (Index i = 0; i < size; ++i)
    std::fill_n(&matrix[i * size + !whole * i], whole ? size : 1, 0.0);
  const auto end_of_row = [&](Index i) { return whole ? size : i + 1; };
  const auto add = [&](Index i, Index j, double value) {
    matrix[i * size + j] += value;
    if (i != j) matrix[j * size + i] += value;
  };
  if (!is_robust()) {
    for (Index i = 0; i < size; ++i) {
      if (i % 32 == 31) check_interrupt();
      for (Index j = i; j < end_of_row(i); ++j) {
        double entry = 0;
        for (Index k = design.t_is_triangular ? j : 0; k < size; ++k) {
          entry += design.g[i * size + k] * design.g[j * size + k];
        }
        add(i, j, entry);
      }
    }
    return;
  }

  find_influence(design, residuals, part != kFilling);
  if (kind_ == CovarianceKind::kHac) {
    const Index rows = close_gaps(design);
    for (Index i = 0; i < size; ++i) {
      const Lanes* const smoothed = smooth(influence(i), rows);
      for (Index j = whole ? 0 : i; j < end_of_row(i); ++j) {
        add(i, j, dot(smoothed, influence(j), packs_for(rows)) * (i == j ? 1 : 0.5));
      }
    }
    return;
  }
  const auto add_products = [&](const Lanes* columns, Index stride, Index packs, double factor) {
    for (Index i = 0; i < size; ++i) {
      if (packs > kPacksPerCheck) check_interrupt();
      for (Index j = i; j < end_of_row(i); ++j)
        add(i, j, factor * dot(columns + i * stride, columns + j * stride, packs));
    }
  };
  const double n = design.effective_rows, df = n - design.rank;
  if (kind_ != CovarianceKind::kCluster)
    return add_products(influence(0), stride_, design.packs(),
                        kind_ == CovarianceKind::kHc1 ? n / df : 1);
  // Rows that share both keys are counted by each, so the third way takes them off once.
  for (Index way = 0; way < clusters_.ways; ++way) {
    const Index count = sum_clusters(design, sample, way), packs = packs_for(count);
    const double factor = double(count) * per_degree(count - 1.0) * (n - 1) / df;
    add_products(smoothed_.data(), packs, packs, way == 2 ? -factor : factor);
    cluster_counts[way] = double(count);
  }
}

}  // namespace lw
