#include "linalg/dependence.hpp"

#include <numeric>

#include "base/paths.hpp"
#include "linalg/svd.hpp"
#include "linalg/triangle.hpp"

namespace lw {
namespace {

// Where singular values fade away with no gap, everything is uncertain. Entries of a null vector
// above this always count.
constexpr double kLargestNoise = 1e-4;

using Vectors = std::vector<std::vector<double>>;

double norm_of(const std::vector<double>& vector) {
  return std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
}

struct Place {
  std::size_t vector;
  int entry;
};

// Among the vectors from `first.vector` on, and their entries from `first.entry` to before `end`.
Place largest_entry(const Vectors& vectors, Place first, int end) {
  Place best = first;
  for (std::size_t i = first.vector; i < vectors.size(); ++i) {
    for (int j = first.entry; j < end; ++j) {
      if (abs(vectors[i][j]) >= abs(vectors[best.vector][best.entry])) best = {i, j};
    }
  }
  return best;
}

// Among the same: the largest at the last place where any is above the `noise` of a unit vector.
Place last_clear_entry(const Vectors& vectors, Place first, const std::vector<double>& noise) {
  std::vector<double> norms(vectors.size());
  for (std::size_t i = first.vector; i < vectors.size(); ++i) norms[i] = norm_of(vectors[i]);
  for (int j = int(noise.size()) - 1; j > first.entry; --j) {
    const Place best = largest_entry(vectors, {first.vector, j}, j + 1);
    if (abs(vectors[best.vector][j]) > noise[j] * norms[best.vector]) return best;
  }
  return largest_entry(vectors, first, int(noise.size()));
}

// Gauss-Jordan, which leaves each vector with a 1 where the others have 0. That separates unrelated
// dependences. choose_pivot(done) looks at the vectors from that one on. Returns the places of the
// ones.
std::vector<int> reduce(Vectors& vectors, auto choose_pivot) {
  std::vector<int> pivots;
  const int size = int(vectors[0].size());
  for (std::size_t done = 0; done < vectors.size(); ++done) {
    const auto [best, pivot] = choose_pivot(done);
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

// Bisection finds two values of a large triangle much sooner than sweeps find all.
bool ScaledTriangle::bisects() const {
  return columns_.size() > 32 && finite_ && method_ == Method::kAuto;
}

double ScaledTriangle::value(int place) {
  const Index size = columns_.size();
  if (values_.empty()) {
    values_.assign(size, bisects() ? kNaN : 1.0);
    if (bisects()) {
      note_path<"singular values by bisection">();
      solver_.reduce(matrix_.data(), size, size);
    } else if (finite_ && method_ == Method::kAuto) {
      solver_.compute(matrix_.data(), size, size, kEpsilon, false, values_.data());
    } else if (finite_) {
      values_ = Svd(matrix_.data(), size, size, kEpsilon, Svd::kValues).values();
    }
  }
  if (bisects() && is_nan(values_[place])) values_[place] = solver_.value(place);
  return values_[place];
}

double ScaledTriangle::condition_number(double tolerance) {
  return columns_.empty() ? kInfinity : value(0) / value(rank(tolerance) - 1);
}

double ScaledTriangle::condition_bound() const {
  if (columns_.empty() || !zero_columns_.empty()) return kInfinity;
  const Index size = std::ssize(columns_);
  return std::sqrt(double(size) * squares_of_inverse({matrix_.data(), size, size}));
}

int ScaledTriangle::rank(double tolerance) {
  if (columns_.empty() || tolerance == 0) return int(columns_.size());
  const double least = tolerance * scale();
  if (bisects()) return int(solver_.count_at_least(least));
  return int(std::ranges::count_if(values_, [&](double value) { return value >= least; }));
}

// The norm of that combination of the columns.
double ScaledTriangle::remainder_of(const std::vector<double>& vector) const {
  const std::size_t size = vector.size();
  std::vector<double> product(size);
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t i = 0; vector[j] != 0 && i <= j; ++i)
      product[i] += matrix_[i * size + j] * vector[j];
  }
  return norm_of(product);
}

// Chooses the nonzero entries anew, to leave the least of the pivot's column.
void ScaledTriangle::refit(std::vector<double>& vector, int pivot) const {
  const Index size = vector.size();
  std::vector<int> used;
  for (int j = 0; j < size; ++j) {
    if (vector[j] != 0 && j != pivot) used.push_back(j);
  }
  const Index count = used.size();
  used.push_back(pivot);
  Triangle r;
  r.reset(count, count + 1, Method::kAuto);
  r.add_rows(size, [&](Index place, Index first, Index rows, double* to) {
    for (Index i = 0; i < rows; ++i) to[i] = matrix_[(first + i) * size + used[place]];
  });
  std::vector<double> entries(count);
  for (Index i = 0; i < count; ++i) entries[i] = -r(i, count) * vector[pivot];
  solve_triangular(r.view(count), 1, entries.data());
  for (Index i = 0; i < count; ++i) vector[used[i]] = entries[i];
}

Dependence ScaledTriangle::find_dependence(double tolerance, Keep keep) {
  Dependence found;
  for (const int column : zero_columns_) {
    found.dropped.push_back(column);
    found.null_vectors.emplace_back(all_columns_)[column] = 1;
    found.remainders.push_back(0);
  }
  const int size = int(columns_.size()), kept = rank(tolerance);
  if (kept == size) return found;

  // A change to the design of the size that the rule ignores moves entry j of a null vector by up
  // to noise[j]. A column takes part in a dependence only where its entry is larger.
  const Svd svd(matrix_.data(), size, size, tolerance);
  const double largest = max(svd.values()[0], 1.0);  // as scale()
  std::vector<double> noise(size);
  for (int j = 0; j < size; ++j) {
    double squares = 0;
    for (int k = 0; k < kept; ++k) squares += std::pow(svd.v(j, k) / svd.values()[k], 2);
    noise[j] = std::min(2 * tolerance * largest * std::sqrt(squares), kLargestNoise);
  }
  found.slack = 4 * *std::max_element(noise.begin(), noise.end());

  Vectors vectors(size - kept, std::vector<double>(size));
  for (int k = kept; k < size; ++k) {
    for (int j = 0; j < size; ++j) vectors[k - kept][j] = svd.v(j, k);
  }
  const std::vector<int> pivots = reduce(vectors, [&](std::size_t done) {
    const Place first{done, columns_[0] == 0};  // the intercept always stays
    if (keep == Keep::kEarliest) return last_clear_entry(vectors, first, noise);
    return largest_entry(vectors, first, size);
  });
  for (std::size_t k = 0; k < vectors.size(); ++k) {
    std::vector<double> scaled = vectors[k];
    for (int j = 0; j < size; ++j) scaled[j] = only(abs(scaled[j]) > noise[j], scaled[j]);
    // The entries that are left must still be a dependence, which small ones may have helped.
    const double unit = largest * norm_of(scaled);
    if (scaled != vectors[k] && remainder_of(scaled) > 4 * kEpsilon * unit) {
      const auto is_null = [&] { return remainder_of(scaled) <= 4 * tolerance * unit; };
      refit(scaled, pivots[k]);
      // Beside float32, a nearly constant column hides the intercept's part among the noise.
      if (!is_null() && columns_[0] == 0 && scaled[0] == 0) {
        scaled[0] = 1;
        refit(scaled, pivots[k]);
      }
      if (!is_null()) scaled = vectors[k];
    }
    found.dropped.push_back(columns_[pivots[k]]);
    found.remainders.push_back(remainder_of(scaled) + kEpsilon * unit);
    std::vector<double>& vector = found.null_vectors.emplace_back(all_columns_);
    for (int j = 0; j < size; ++j) vector[columns_[j]] = scaled[j] / norms_[j];
  }
  return found;
}

}  // namespace lw
