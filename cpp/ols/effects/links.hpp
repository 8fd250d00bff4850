// The linear system for the effects of the inner key, once those of the outer one are eliminated.
//
// A *cell* is the rows with one level of each key, and a *link* is an outer level with several
// cells. The matrix is the Laplacian of the graph in which links join inner levels. Conjugate
// gradients solve it, and where they are slow they start again with an approximate Cholesky factor.
#pragma once

#include <mutex>

#include "ols/effects/laplacian.hpp"
#include "ols/effects/levels.hpp"

namespace lw::ols {

class Links {
 public:
  explicit Links(const Levels& levels);

  std::span<const Index> outer_levels() const { return outer_levels_; }
  // By link: whether it is in the table, and has one row in each of its cells.
  bool is_spread(Index link) const { return is_spread_[link]; }
  // The connected component of an inner level.
  Index component(Index level) const { return component_[level]; }
  Index components() const { return components_; }

  // Finds the effects that leave those sums of weighted residuals at zero, to within `tolerance`.
  // Returns false if it failed. `is_slow` remembers for the next call that the levels are poorly
  // connected. Threads may call it at the same time.
  bool solve(const std::vector<double>& sums, double tolerance, bool& is_slow,
             std::vector<double>& effects) const;
  // Within any link. Only such differences move a residual.
  bool differ_by_over(const std::vector<double>& effects, double limit) const;

 private:
  using Vector = std::vector<double>;
  // What a link of few cells comes to.
  struct Edge {
    Index one, other;
    double weight;
  };
  // Any other link. Its entries are its rows, or its cells where those are far fewer.
  struct Star {
    Index first, count;
    double per_weight;
    bool has_cells;
    Index row_of_table;  // or kNotInTable
  };
  static constexpr Index kNotInTable = -1;
  struct Entries {
    const Index* levels;
    const double* weights;  // null if all are 1

    double weight(Index i) const { return weights ? weights[i] : 1; }
  };

  void add_link(Index outer, std::size_t first_cell);
  Index add_to_table(std::span<const Index> cells, const double* weights);
  void merge_edges();
  Index root_of(Index level);
  void find_shares();
  Entries entries_of(const Star& star) const;
  bool iterate(Vector sums, double tolerance, bool is_slow, Vector& effects) const;
  void multiply(const Vector& effects, Vector& sums) const;
  void multiply_table(const Vector& effects, Vector& sums) const;
  void precondition(Vector& sums, bool is_slow, Vector& effects) const;
  const LaplacianFactor& factor() const;

  const Levels& levels_;
  std::vector<Index> outer_levels_;
  std::vector<char> is_spread_;
  std::vector<Edge> edges_;
  std::vector<Star> stars_;
  std::vector<Index> cell_levels_;
  Vector cell_weights_;
  // A star that joins much of the inner key, as a firm does the dates, also has a row here with its
  // weight at every level. Products with that need no gathering.
  Buffer table_;
  Index table_rows_ = 0;
  // For each inner level: its component, its weight in links, and that weight's share of the
  // component's.
  std::vector<Index> component_;
  Vector link_weights_, shares_;
  Index components_ = 0;
  mutable std::mutex factor_mutex_;
  mutable std::optional<LaplacianFactor> factor_;
};

}  // namespace lw::ols
