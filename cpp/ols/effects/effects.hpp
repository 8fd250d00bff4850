// Fixed effects of one or two keys, and how to take them out of a column.
//
// The key with more levels is the *outer* one. Its effects are weighted means. With a second,
// *inner* key, what those means leave is a linear system in the inner effects, whose matrix is the
// Laplacian of a graph. Conjugate gradients solve it, and each solution is checked on the rows.
#pragma once

#include <mutex>

#include "ols/effects/laplacian.hpp"
#include "ols/rows/sample.hpp"

namespace lw::ols {

class Effects {
 public:
  explicit Effects(const Keys& keys) : keys_(keys) {}

  // Comes before all else. `weights` has one for each row of the sample, and 0 for an unusable one.
  void assign(const Sample& sample, const double* weights);

  Index usable_rows() const { return rows_.size(); }
  // That of the dummies.
  Index rank() const { return levels_[kOuter] + levels_[kInner] - components_; }
  // Marks each *singleton*: a row that is alone in one of its levels, once other singletons are
  // gone. Its own effect fits it exactly. Returns how many there are, or 0 if all rows are.
  Index find_singletons();
  std::span<const char> is_singleton() const { return is_singleton_; }  // empty if none is
  // After that: how much of the other rows' rank goes, if a key whose levels each lie within one
  // cluster counts as a single effect.
  Index nested_rank(const Clusters& clusters) const;
  // For one key: each row's leverage on the dummies, less that on a constant.
  void find_leverage(double* leverage) const;

  // Root mean squares, with the weights.
  struct Sizes {
    double of_effects, left, about_mean;
  };
  // Replaces each row's value by its residual, which is NaN where the usable rows do not determine
  // its effects. Returns nothing if it did not converge. Threads may call it at the same time.
  std::optional<Sizes> remove(double* column) const;

 private:
  enum { kOuter, kInner };
  using Vector = std::vector<double>;

  void number_levels(const Sample& sample, const double* weights, int key);
  void find_components();
  double weighted_sum(Index begin, Index end, auto value_at) const;
  double mean_of(auto value_at) const;
  double mean_in(Index outer, auto value_at) const;
  Vector sum_by_inner(const double* values) const;
  double remove_inner(double* values, double tolerance, Vector* effects, bool& is_slow) const;
  bool solve(Vector sums, double tolerance, bool is_slow, Vector& effects) const;
  void multiply(const Vector& effects, Vector& sums) const;
  void precondition(Vector& sums, bool is_slow, Vector& effects) const;
  const LaplacianFactor& factor() const;

  Keys keys_;
  std::vector<Index> level_of_code_;  // from Keys::kNull on; -1 between calls
  // For each key: how many levels have a usable row, and each row's level among those, or -1.
  std::array<Index, 2> levels_{};
  std::array<std::vector<Index>, 2> level_of_row_;
  // The usable rows in order of their outer level, and where each such level starts. With two
  // keys, a level's heaviest row is its first.
  std::vector<Index> rows_, inner_, starts_;
  Vector weights_, per_outer_weight_;
  double total_weight_ = 0;
  // The outer levels that have rows in several inner ones. Only they link inner levels.
  std::vector<Index> links_;
  // For each inner level: its connected component, its weight in links, and that weight's share of
  // the component's.
  std::vector<Index> component_;
  Vector link_weights_, shares_;
  Index components_ = 0;
  std::vector<char> is_singleton_;
  Index singletons_ = 0;
  mutable std::mutex factor_mutex_;
  mutable std::optional<LaplacianFactor> factor_;
};

}  // namespace lw::ols
