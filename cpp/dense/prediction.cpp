#include "dense/prediction.hpp"

namespace lw {

Index NullTable::add(const Dependence& dependence, const std::vector<int>& exponents) {
  const std::lock_guard lock(mutex_);
  const Index start = records_.size();
  records_.insert(records_.end(), {dependence.slack, double(dependence.null_vectors.size())});
  for (const std::vector<double>& vector : dependence.null_vectors) {
    records_.push_back(double(vector.size() - std::ranges::count(vector, 0.0)));
    for (std::size_t j = 0; j < vector.size(); ++j) {
      if (vector[j] == 0) continue;
      records_.insert(records_.end(), {double(j), std::ldexp(vector[j], -exponents[j])});
    }
  }
  return start;
}

bool NullTable::determines(const double* record, const DesignRow& row) {
  const double slack = *record++;
  for (Index vectors = Index(*record++); vectors > 0; --vectors) {
    NullProduct<double> product;
    for (Index entries = Index(*record++); entries > 0; --entries, record += 2) {
      product.add(row[int(record[0])] * record[1]);
    }
    if (product.strays(slack)) return false;
  }
  return true;
}

[[gnu::flatten]] void predict(const Solutions& fits, const Strided& x, Index rows,
                              const Index* groups, double* values, Threads threads) {
  const Index terms = std::max<Index>(1, fits.targets * fits.columns);
  const Index per_task = 1 + 50'000 / terms, plane = fits.groups * fits.targets;
  const auto predict_row = [=](Index row) {
    for (Index target = 0; target < fits.targets; ++target) {
      const Index fit = (groups ? groups[row] : 0) * fits.targets + target;
      const Shift shift = fits.shifts ? Shift{fits.shifts[fit], fits.shifts[plane + fit]} : Shift{};
      const DesignRow entries{x, row, target, fits.shifts ? &shift : nullptr};
      const double *high = fits.planes + fit, *low = high + fits.columns * plane;
      const DoubleDouble<double> total = entries.dot(fits.columns, [=](int j) {
        return DoubleDouble<double>{high[j * plane], low[j * plane]};
      });
      const Index nulls = fits.null_starts[fit];
      const bool is_known =
          is_finite(total.high) &&
          (nulls == 0 || NullTable::determines(fits.null_records + nulls, entries));
      values[row * fits.targets + target] = is_known ? total.rounded() : kNaN;
    }
  };
  parallel_for(
      (rows + per_task - 1) / per_task, threads.for_work(2.0 * rows * terms), [&]() -> Worker {
        return [&](Index task) {
          for (Index row = task * per_task; row < std::min(rows, (task + 1) * per_task); ++row) {
            predict_row(row);
          }
        };
      });
}

}  // namespace lw
