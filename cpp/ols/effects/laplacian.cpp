#include "ols/effects/laplacian.hpp"

#include <algorithm>
#include <queue>
#include <random>

#include "base/parallel.hpp"

namespace lw::ols {
namespace {

using Edge = LaplacianFactor::Edge;

// Joins the edges that go to one vertex, and puts the lightest first.
void merge_edges(std::vector<Edge>& edges) {
  std::ranges::sort(edges, {}, [](const Edge& edge) { return std::pair(edge.to, edge.weight); });
  std::size_t count = 0;
  for (const Edge edge : edges) {
    if (count > 0 && edges[count - 1].to == edge.to) {
      edges[count - 1].weight += edge.weight;
    } else {
      edges[count++] = edge;
    }
  }
  edges.resize(count);
  std::ranges::sort(edges, {}, [](const Edge& edge) { return std::pair(edge.weight, edge.to); });
}

}  // namespace

LaplacianFactor::LaplacianFactor(std::vector<std::vector<Edge>> graph) {
  constexpr Index kEliminated = -1;
  using Entry = std::pair<Index, Index>;  // a degree, perhaps outdated, and its vertex
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> by_degree;
  std::vector<Index> degrees(graph.size());
  for (std::size_t vertex = 0; vertex < graph.size(); ++vertex) {
    if (vertex % 256 == 255) check_interrupt();
    merge_edges(graph[vertex]);
    by_degree.emplace(degrees[vertex] = graph[vertex].size(), vertex);
  }
  std::minstd_rand random;
  std::vector<double> totals;
  while (!by_degree.empty()) {
    const auto [degree, vertex] = by_degree.top();
    by_degree.pop();
    if (degree != degrees[vertex]) continue;
    if (steps_.size() % 256 == 255) check_interrupt();
    degrees[vertex] = kEliminated;
    std::vector<Edge> edges = std::move(graph[vertex]);
    std::erase_if(edges, [&](const Edge& edge) { return degrees[edge.to] == kEliminated; });
    for (const Edge& edge : edges) --degrees[edge.to];
    merge_edges(edges);

    totals.clear();
    double pivot = 0;
    for (const Edge& edge : edges) totals.push_back(pivot += edge.weight);
    for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
      // To a heavier neighbour, which is drawn in proportion to its weight.
      const double rest = pivot - totals[i], share = double(random()) / random.max();
      const auto drawn =
          std::lower_bound(totals.begin() + i + 1, totals.end() - 1, totals[i] + share * rest);
      const Index one = edges[i].to, other = edges[drawn - totals.begin()].to;
      const double weight = edges[i].weight * (rest / pivot);
      graph[one].push_back({other, weight}), graph[other].push_back({one, weight});
      ++degrees[one], ++degrees[other];
    }
    for (const Edge& edge : edges) {
      shares_.push_back({edge.to, edge.weight / pivot});
      by_degree.emplace(degrees[edge.to], edge.to);
    }
    steps_.push_back({vertex, Index(shares_.size()), pivot > 0 ? 1 / pivot : 0});
  }
}

void LaplacianFactor::solve(double* values) const {
  Index at = 0;
  for (const auto& [vertex, end, reciprocal] : steps_) {
    const double value = values[vertex];
    for (; at < end; ++at) values[shares_[at].to] += shares_[at].weight * value;
    values[vertex] = value * reciprocal;
  }
  for (Index step = steps_.size() - 1; step >= 0; --step) {
    double value = values[steps_[step].vertex];
    for (const Index begin = step > 0 ? steps_[step - 1].end : 0; at > begin; --at)
      value += shares_[at - 1].weight * values[shares_[at - 1].to];
    values[steps_[step].vertex] = value;
  }
}

}  // namespace lw::ols
