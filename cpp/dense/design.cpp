#include "dense/design.hpp"

#include <numeric>

#include "dense/svd.hpp"

namespace lw {
namespace {

double largest(LanesRef values) {
  double most = 0;
  for (int lane = 0; lane < kLanes; ++lane) most = std::max(most, values[lane]);
  return most;
}

void divide_by_power_of_two(Lanes* column, Index packs, int exponent) {
  for (Index i = 0; exponent != 0 && i < packs * kLanes; ++i) {
    doubles(column)[i] = std::ldexp(doubles(column)[i], -exponent);
  }
}

}  // namespace

void Sample::copy(const Strided& from, Index target, Index k, Index first, Index rows,
                  double* to) const {
  const Index start = begin + first;
  if (const Index* order = grouping.order) {
    from.copy_column([=](Index i) { return order[start + i]; }, rows, target, k, to);
  } else {
    from.copy_column([=](Index i) { return start + i; }, rows, target, k, to);
  }
  for (Index i = rows; i % kLanes != 0; ++i) to[i] = kNaN;
}

int scale_column(Lanes* column, const Lanes* root_weights, Index packs) {
  Lanes most = 0.0;
  for (Index i = 0; i < packs; ++i) most = max(most, abs(column[i]) * root_weights[i]);
  const double size = std::min(largest(most), std::numeric_limits<double>::max());
  if (size == 0 || (size > 0x1p-60 && size < 0x1p60)) return 0;
  divide_by_power_of_two(column, packs, std::ilogb(size));
  return std::ilogb(size);
}

void Design::load(const Panel& panel, const Sample& sample, Index target, const Lanes* y) {
  columns_ = panel.regressors + 1;
  has_low_ = bool(panel.x_low);
  packs_ = packs_for(sample.count);
  stride_ = packs_ | 1;
  const int stored = columns_ * (has_low_ ? 2 : 1);
  memory_.reserve((kFirstColumn + stored) * stride_);
  Lanes *const usable = vector(kUsable), *const weights = vector(kWeights);

  // By blocks, so that row-major input is read from memory once.
  for (Index first = 0; first < sample.count; first += Triangle::kBlockRows) {
    if (first > 0) check_interrupt();
    const Index rows = std::min(Triangle::kBlockRows, sample.count - first);
    const Index begin = first / kLanes, end = begin + packs_for(rows);
    const auto copy = [&](const Strided& from, Index k, Lanes* to) {
      sample.copy(from, target, k, first, rows, doubles(to + begin));
    };
    if (panel.weights) copy(panel.weights, 0, weights);
    for (int j = 1; j < columns_; ++j) {
      copy(panel.x, j - 1, own_column(j));
      if (has_low_) copy(panel.x_low, j - 1, own_column(columns_ + j));
    }
    for (Index i = begin; i < end; ++i) {
      Lanes weight = panel.weights ? weights[i] : Lanes(1.0);
      Mask good = weight > 0.0 && is_finite(y[i]);
      for (int j = 1; j < columns_; ++j) good = good && is_finite(column(j)[i]);
      if (sample.relevance) {
        weight *= Lanes::build([&](int lane) {
          return sample.relevance[std::min(i * kLanes + lane, sample.count - 1)];
        });
      }
      usable[i] = only(good, Lanes(1.0));
      weights[i] = only(good, weight);
      const Mask weighs = weights[i] > 0.0;
      own_column(0)[i] = only(weighs, Lanes(1.0));
      for (int j = 1; any(!weighs) && j < stored; ++j) {
        if (j != columns_) own_column(j)[i] = only(weighs, column(j)[i]);
      }
    }
  }
  count_rows(sample);
}

void Design::count_rows(const Sample& sample) {
  Lanes all = 0.0, weighted = 0.0;
  for (Index i = 0; i < packs_; ++i) {
    all += usable()[i];
    weighted += column(0)[i];
  }
  nobs = effective_rows = sum(all);
  weighted_rows = sum(weighted);
  relevance_scale = 1;
  const double* const used = doubles(usable());
  for (newest_row = sample.count - 1; newest_row > 0 && used[newest_row] == 0;) --newest_row;
  if (!sample.relevance) return;

  double most = 0, total = 0, squares = 0;
  for (Index i = 0; i < sample.count; ++i) most = std::max(most, used[i] * sample.relevance[i]);
  for (Index i = 0; i < sample.count; ++i) {
    const double share = used[i] * sample.relevance[i] / most;
    total += share;
    squares += share * share;
  }
  effective_rows = total * total / squares;
  relevance_scale = total / squares / most;
}

void Design::scale() {
  Lanes *const weights = vector(kWeights), *const roots = vector(kRootWeights);
  Lanes most = 0.0;
  for (Index i = 0; i < packs_; ++i) most = max(most, weights[i]);
  const double heaviest = largest(most);
  heaviest_row =
      std::find(doubles(weights), doubles(weights + packs_), heaviest) - doubles(weights);
  root_weight_exponent = heaviest > 0x1p-60 && heaviest < 0x1p60 ? 0 : std::ilogb(heaviest) / 2;
  divide_by_power_of_two(weights, packs_, 2 * root_weight_exponent);
  for (Index i = 0; i < packs_; ++i) roots[i] = sqrt(weights[i]);

  exponents.assign(columns_, 0);
  origin.assign(columns_, 0.0);
  for (int j = 1; j < columns_; ++j) {
    exponents[j] = scale_column(own_column(j), roots, packs_);
    if (has_low_) divide_by_power_of_two(own_column(columns_ + j), packs_, exponents[j]);
    if (intercept_) origin[j] = doubles(column(j))[heaviest_row];
  }
}

void Design::factor(bool by_svd) {
  scale();
  // Without an intercept the ones go last, where they show whether the rest span a constant.
  all_.reset(columns_, columns_);
  all_.add_rows(packs_ * kLanes, [&](Index place, Index first, Index rows, double* to) {
    const int j = intercept_ ? place : (place + 1) % columns_;
    const Lanes *from = column(j) + first / kLanes, *roots = root_weights() + first / kLanes;
    const Lanes shift = origin[j];
    for (Index i = 0; i < rows / kLanes; ++i) ((from[i] - shift) * roots[i]).store(to + i * kLanes);
  });
  find_rank();
  invert(by_svd);
}

void Design::find_rank() {
  const double tolerance = rank_tolerance(effective_rows);
  const int first = intercept_ ? 0 : 1;
  scaled_.assign(
      columns_, [&](int j) { return j >= first; },
      [&](int i, int j) {
        return all_(i - first, j - first) + (i == 0 ? all_(0, 0) * origin[j] : 0);
      });
  dependence = scaled_.find_dependence(tolerance);
  condition_number = dependence.dropped.empty() ? scaled_.condition_number() : kInfinity;
  kept.resize(columns_ - first);
  std::iota(kept.begin(), kept.end(), first);
  for (const int j : dependence.dropped) std::erase(kept, j);

  spans_constant = intercept_;
  if (intercept_) return;
  scaled_.assign(columns_, [](int) { return true; }, [&](int i, int j) { return all_(i, j); });
  spans_constant = scaled_.rank(tolerance) <= int(kept.size());
}

void Design::invert(bool by_svd) {
  const Index size = kept.size();
  const Triangle* r = &all_;
  if (!dependence.dropped.empty()) {
    reduced_.reset(size, size);
    reduced_.add_rows(columns_, [&](Index place, Index first, Index rows, double* to) {
      for (Index i = 0; i < rows; ++i) to[i] = all_(first + i, kept[place] - !intercept_);
    });
    r = &reduced_;
  }
  std::vector<double> norms(size);
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i <= j; ++i) norms[j] += (*r)(i, j) * (*r)(i, j);
    norms[j] = std::sqrt(norms[j]);
  }

  t.assign(size * size, 0.0);
  t_is_triangular = !by_svd;
  if (by_svd && size > 0) {
    for (Index i = 0; i < size; ++i) {
      for (Index j = i; j < size; ++j) t[i * size + j] = (*r)(i, j) / norms[j];
    }
    const Svd svd(t.data(), size, size);
    for (Index i = 0; i < size; ++i) {
      for (Index k = 0; k < size; ++k) t[i * size + k] = svd.v(i, k) / (svd.values()[k] * norms[i]);
    }
  } else {
    for (Index i = size - 1; i >= 0; --i) {
      if (i % 32 == 31) check_interrupt();
      double* const row = &t[i * size];
      row[i] = 1;
      for (Index j = i + 1; j < size; ++j) {
        const double entry = (*r)(i, j), *known = &t[j * size];
        for (Index k = j; k < size; ++k) row[k] = fnma(entry, known[k], row[k]);
      }
      for (Index k = i; k < size; ++k) row[k] /= (*r)(i, i);
    }
  }

  g = t;
  double inverse_squares = 0;
  for (Index i = 0; i < size; ++i) {
    for (Index k = 0; k < size; ++k) {
      const double entry = t[i * size + k];
      if (intercept_) g[k] = fnma(origin[kept[i]], entry, g[k]);
      inverse_squares += (norms[i] * entry) * (norms[i] * entry);
    }
  }
  rounding = 16 * kEpsilon * std::sqrt(inverse_squares * size);
}

void Design::orthonormal_rows(Index pack, Lanes* shifted, Lanes* q) const {
  const Index size = kept.size();
  for (Index i = 0; i < size; ++i) shifted[i] = column(kept[i])[pack] - origin[kept[i]];
  for (Index k = 0; k < size; ++k) {
    Lanes entry = 0.0;
    const Index end = t_is_triangular ? k + 1 : size;
    for (Index i = 0; i < end; ++i) entry = fma(shifted[i], t[i * size + k], entry);
    q[k] = entry;
  }
}

}  // namespace lw
