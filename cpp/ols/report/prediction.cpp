#include "ols/report/prediction.hpp"

#include <numeric>

#include "base/paths.hpp"

namespace lw::ols {

Index NullTable::add(const Dependence& dependence, const std::vector<int>& exponents) {
  const std::lock_guard lock(mutex_);
  const Index start = entries_.size();
  entries_.insert(entries_.end(), {dependence.slack, double(dependence.null_vectors.size())});
  for (const std::vector<double>& vector : dependence.null_vectors) {
    entries_.push_back(double(vector.size() - std::ranges::count(vector, 0.0)));
    for (std::size_t j = 0; j < vector.size(); ++j) {
      if (vector[j] == 0) continue;
      entries_.insert(entries_.end(), {double(j), std::ldexp(vector[j], -exponents[j])});
    }
  }
  return start;
}

bool NullTable::determines(const double* entry, const DesignRow& row) {
  const double slack = *entry++;
  for (Index vectors = Index(*entry++); vectors > 0; --vectors) {
    NullProduct<double> product;
    for (Index terms = Index(*entry++); terms > 0; --terms, entry += 2) {
      product.add(row[int(entry[0])] * entry[1]);
    }
    if (product.strays(slack)) return false;
  }
  return true;
}

namespace {

// For one target, or for a pack of them that share the row.
template <class V>
[[gnu::flatten]] void predict_at(const Solutions& fits, DesignRow entries, Index fit, double* to) {
  const Index plane = fits.groups * fits.targets;
  const Shift shift = fits.shift_of(fit);
  entries.shift = fits.shifts ? &shift : nullptr;
  const DoubleDouble<V> total = entries.dot(fits.columns, [&](int j) {
    const double *high = fits.planes + j * plane + fit, *low = high + fits.columns * plane;
    if constexpr (kLanesOf<V> == 1) {
      return DoubleDouble<V>{*high, *low};
    } else {
      return DoubleDouble<V>{V::load(high), V::load(low)};
    }
  });
  const V value = select(is_finite(total.high), total.rounded(), V(kNaN));
  for (int lane = 0; lane < kLanesOf<V>; ++lane) {
    const Index nulls = fits.null_starts[fit + lane];
    const bool is_known = nulls == 0 || NullTable::determines(fits.null_table + nulls, entries);
    to[lane] = is_known ? lane_of(value, lane) : kNaN;
  }
}

// For one fit that determines every row, at the pack of rows from `first` on.
[[gnu::flatten]] void predict_pack(const Solutions& fits, const Regressors& x, Index first,
                                   Index target, double* values) {
  const Shift shift = fits.shift_of(target);
  const auto x_at = [&](int k) {
    const Strided column = x.column(k);
    return Lanes::build([&](int lane) { return column(first + lane, target); });
  };
  const auto coefficient = [&](int j) {
    const double* const high = fits.planes + j * fits.targets + target;
    return DoubleDouble<Lanes>{high[0], high[fits.columns * fits.targets]};
  };
  const DoubleDouble<Lanes> total =
      row_product(Lanes(1.0), x_at, fits.shifts ? &shift : nullptr, fits.columns, coefficient);
  const Lanes value = select(is_finite(total.high), total.rounded(), Lanes(kNaN));
  for (int lane = 0; lane < kLanes; ++lane)
    values[(first + lane) * fits.targets + target] = value[lane];
}

double error_at(const Solutions& fits, DesignRow entries, Index fit, std::vector<double>& q) {
  const Index plane = fits.groups * fits.targets, columns = fits.columns;
  const Shift shift = fits.shift_of(fit);
  entries.shift = fits.shifts ? &shift : nullptr;
  q.assign(columns, 0.0);
  for (int j = 0; j < columns; ++j) {
    const double entry = entries[j] - fits.origins[j * plane + fit];
    for (Index k = 0; k < columns; ++k) q[k] += entry * fits.roots[(j * columns + k) * plane + fit];
  }
  double unit = std::numeric_limits<double>::min(), variance = 0;
  for (const double entry : q) unit = max(unit, abs(entry));
  for (double& entry : q) entry /= unit;
  const double squares = std::inner_product(q.begin(), q.end(), q.begin(), 0.0);
  if (!fits.meats) return std::sqrt(squares) * unit;

  const auto times_q = [&](const double* matrix, Index i) {
    double total = 0;
    for (Index k = 0; k < columns; ++k) total += matrix[(i * columns + k) * plane + fit] * q[k];
    return total;
  };
  for (Index i = 0; i < columns; ++i) {
    if (fits.unmeasured && abs(times_q(fits.unmeasured, i)) > std::sqrt(squares)) return kNaN;
    variance += q[i] * times_q(fits.meats, i);
  }
  if (variance < fits.floors[fit] * squares) variance = fits.floors[plane + fit];
  return std::sqrt(variance) * unit;
}

Index terms_per_row(const Solutions& fits) {
  return std::max<Index>(1, fits.targets * fits.columns * (fits.roots ? fits.columns : 1));
}

}  // namespace

double nanoseconds_to_predict(const Solutions& fits, Index rows) {
  return double(rows) * terms_per_row(fits);
}

void predict(const Solutions& fits, const Regressors& x, const Strided& ones, Index rows,
             const Index* groups, double* values, Threads threads) {
  const Index targets = fits.targets;
  const Index in_packs = x.is_shared() && !fits.shifts ? targets - targets % kLanes : 0;
  if (in_packs > 0) note_path<"predictions in packs">();
  const bool are_determined =
      std::all_of(fits.null_starts, fits.null_starts + fits.groups * targets, std::logical_not());
  const bool takes_packs_of_rows =
      in_packs == 0 && !groups && !ones && !fits.roots && are_determined;
  const Index per_task = kLanes * packs_for(1 + 50'000 / terms_per_row(fits));
  parallel_for(
      (rows + per_task - 1) / per_task, threads.for_work(nanoseconds_to_predict(fits, rows)),
      [&]() -> Worker {
        return [&, q = std::vector<double>()](Index task) mutable {
          const Index end = std::min(rows, (task + 1) * per_task);
          Index row = task * per_task;
          for (; takes_packs_of_rows && row + kLanes <= end; row += kLanes) {
            note_path<"predictions in packs of rows">();
            for (Index target = 0; target < targets; ++target)
              predict_pack(fits, x, row, target, values);
          }
          for (; row < end; ++row) {
            const Index first = (groups ? groups[row] : 0) * targets;
            if (first < 0) {
              std::fill_n(values + row * targets, targets, kNaN);
              if (fits.roots) std::fill_n(values + (rows + row) * targets, targets, kNaN);
              continue;
            }
            const double one = ones ? ones(row) : 1;
            for (Index target = 0; target < targets; target += target < in_packs ? kLanes : 1) {
              (target < in_packs ? predict_at<Lanes>
                                 : predict_at<double>)(fits, {x, row, target, nullptr, one},
                                                       first + target,
                                                       values + row * targets + target);
            }
            for (Index target = 0; fits.roots && target < targets; ++target) {
              values[(rows + row) * targets + target] =
                  error_at(fits, {x, row, target, nullptr, one}, first + target, q);
            }
          }
        };
      });
}

}  // namespace lw::ols
