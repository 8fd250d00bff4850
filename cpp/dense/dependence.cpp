#include "dense/dependence.hpp"

#include "dense/svd.hpp"

namespace lw {
namespace {

// Where singular values fade away with no gap, everything is uncertain. Entries of a null vector
// above this always count.
constexpr double kLargestNoise = 1e-4;

using Vectors = std::vector<std::vector<double>>;

// Gauss-Jordan with complete pivoting, which leaves each vector with a 1 where the others have 0.
// That separates unrelated dependences. Returns the places of the ones.
std::vector<int> reduce(Vectors& vectors, int first_candidate) {
  std::vector<int> pivots;
  const int size = int(vectors[0].size());
  for (std::size_t done = 0; done < vectors.size(); ++done) {
    std::size_t best = done;
    int pivot = first_candidate;
    for (std::size_t i = done; i < vectors.size(); ++i) {
      for (int j = first_candidate; j < size; ++j) {
        if (abs(vectors[i][j]) >= abs(vectors[best][pivot])) best = i, pivot = j;
      }
    }
    std::swap(vectors[done], vectors[best]);
    std::vector<double>& chosen = vectors[done];
    const double divisor = chosen[pivot];
    for (double& entry : chosen) entry /= divisor;
    for (std::vector<double>& other : vectors) {
      const double multiple = &other == &chosen ? 0 : other[pivot];
      for (int j = 0; j < size; ++j) other[j] -= multiple * chosen[j];
    }
    pivots.push_back(pivot);
  }
  return pivots;
}

}  // namespace

const std::vector<double>& ScaledTriangle::values() {
  const Index size = columns_.size();
  if (values_.empty() && size > 0) {
    values_.assign(size, 1.0);
    if (finite_ && method_ == Method::kAuto) {
      solver_.compute(matrix_.data(), size, size, kEpsilon, false, values_.data());
    } else if (finite_) {
      values_ = Svd(matrix_.data(), size, size, kEpsilon, Svd::kValues).values();
    }
  }
  return values_;
}

double ScaledTriangle::condition_number(double tolerance) {
  return values().empty() ? kInfinity : values().front() / values()[rank(tolerance) - 1];
}

int ScaledTriangle::rank(double tolerance) {
  const std::vector<double>& all = values();
  return int(std::count_if(all.begin(), all.end(),
                           [&](double value) { return value >= tolerance * all.front(); }));
}

Dependence ScaledTriangle::find_dependence(double tolerance) {
  Dependence found;
  for (const int column : zero_columns_) {
    found.dropped.push_back(column);
    found.null_vectors.emplace_back(all_columns_)[column] = 1;
  }
  const int size = int(columns_.size()), kept = rank(tolerance);
  if (kept == size) return found;

  // A change to the design of the size that the rule ignores moves entry j of a null vector by up
  // to noise[j]. A column takes part in a dependence only where its entry is larger.
  const Svd svd(matrix_.data(), size, size, tolerance);
  std::vector<double> noise(size);
  for (int j = 0; j < size; ++j) {
    double squares = 0;
    for (int k = 0; k < kept; ++k) squares += std::pow(svd.v(j, k) / svd.values()[k], 2);
    noise[j] = std::min(2 * tolerance * svd.values()[0] * std::sqrt(squares), kLargestNoise);
  }
  found.slack = 4 * *std::max_element(noise.begin(), noise.end());

  Vectors vectors(size - kept, std::vector<double>(size));
  for (int k = kept; k < size; ++k) {
    for (int j = 0; j < size; ++j) vectors[k - kept][j] = svd.v(j, k);
  }
  for (const int pivot : reduce(vectors, columns_[0] == 0))
    found.dropped.push_back(columns_[pivot]);
  for (const std::vector<double>& scaled : vectors) {
    std::vector<double>& vector = found.null_vectors.emplace_back(all_columns_);
    for (int j = 0; j < size; ++j) {
      if (abs(scaled[j]) > noise[j]) vector[columns_[j]] = scaled[j] / norms_[j];
    }
  }
  return found;
}

}  // namespace lw
