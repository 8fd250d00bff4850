// An approximate Cholesky factor of a graph's Laplacian (Kyng and Sachdeva, 2016), to precondition
// conjugate gradients. Eliminating a vertex would join all of its neighbours to each other. A
// random tree with the same expected weights stands in for that, so nothing fills in.
#pragma once

#include <vector>

#include "simd/numbers.hpp"

namespace lw::ols {

class LaplacianFactor {
 public:
  struct Edge {
    Index to;
    double weight;
  };
  // Each edge is listed at both of its ends. The same graph always gives the same factor.
  explicit LaplacianFactor(std::vector<std::vector<Edge>> graph);

  // Overwrites a right-hand side, which must sum to zero over each connected component.
  void solve(double* values) const;

 private:
  struct Step {
    Index vertex, end;  // of its neighbours among `shares_`
    double reciprocal;  // of its pivot; 0 for the last vertex of a component
  };

  std::vector<Step> steps_;
  std::vector<Edge> shares_;  // each neighbour's weight over the pivot
};

}  // namespace lw::ols
