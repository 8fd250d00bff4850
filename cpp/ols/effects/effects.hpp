// Fixed effects of one or two keys, and how to take them out of a column.
//
// The outer key's effects are weighted means. What those leave is a linear system in the inner
// effects, each of whose solutions is checked on the rows.
#pragma once

#include "base/double_double.hpp"
#include "ols/effects/links.hpp"

namespace lw::ols {

// Those of one column.
struct ColumnEffects {
  std::array<std::vector<DoubleDouble<double>>, 2> of_levels;  // by key, and over the `unit`
  double unit = 1;
  // Root mean squares, with the weights.
  double size = 0, left = 0, about_mean = 0;
};

class Effects {
 public:
  explicit Effects(const Keys& keys) : levels_(keys) {}

  // Comes before all else. See Levels::assign.
  void assign(const Sample& sample, const double* weights, Threads threads);
  // Comes next. Meanwhile, other threads may use levels().
  void link();

  const Levels& levels() const { return levels_; }
  // That of the dummies.
  Index rank() const;
  // For one key: each usable row's leverage on the dummies, less that on a constant.
  void find_leverage(double* leverage) const;

  // Replaces each usable row's value by its residual. Gives nothing if it did not converge. Threads
  // may call it at the same time.
  std::optional<ColumnEffects> remove(double* column) const;
  // A row's effects together, or NaN where the usable rows do not determine them.
  DoubleDouble<double> at(const ColumnEffects& effects, Index row) const;

 private:
  struct Sweep;

  double mean_in(Index outer, auto value_at) const;
  Sweep remove_outer(double* values, ColumnEffects& effects, const std::vector<double>& step) const;

  Levels levels_;
  std::optional<Links> links_;
  std::vector<double> outer_weights_;
  double total_weight_ = 0;
};

}  // namespace lw::ols
