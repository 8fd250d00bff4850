// The unit-free rank rule, on the triangular factor of a design.
#pragma once

#include <vector>

#include "linalg/golub_kahan.hpp"
#include "linalg/method.hpp"
#include "linalg/null_product.hpp"
#include "linalg/precision.hpp"

namespace lw {

// The linear dependences among a design's columns. Empty at full rank.
struct Dependence {
  // Without these columns the design has full rank and the same span. Never the intercept.
  std::vector<int> dropped;
  // For each dropped column, a combination of all columns that is zero on the design's rows.
  std::vector<std::vector<double>> null_vectors;
  // The norm that each combination may have, by rounding or because the dependence is not exact.
  std::vector<double> remainders;
  // The relative uncertainty of those combinations.
  double slack = 0;

  bool involves(int column) const {
    return std::any_of(null_vectors.begin(), null_vectors.end(),
                       [&](const auto& vector) { return vector[column] != 0; });
  }

  // Whether all solutions agree on the row whose entries are entry(column).
  template <class Entry>
  bool determines(Entry entry) const {
    for (const auto& vector : null_vectors) {
      NullProduct<double> product;
      for (int j = 0; j < int(vector.size()); ++j) product.add(vector[j] * entry(j));
      if (product.strays(slack)) return false;
    }
    return true;
  }
};

// An upper triangle with its columns scaled to unit norm.
class ScaledTriangle {
 public:
  explicit ScaledTriangle(Method method = Method::kAuto) : method_(method) {}

  // Takes entry(i, j) for i <= j. Columns that are unused or zero must have zero rows.
  template <class IsUsed, class Entry>
  void assign(int columns, IsUsed is_used, Entry entry) {
    all_columns_ = columns;
    columns_.clear();
    zero_columns_.clear();
    norms_.clear();
    for (int j = 0; j < columns; ++j) {
      if (!is_used(j)) continue;
      double squares = 0;
      for (int i = 0; i <= j; ++i) squares += is_used(i) ? entry(i, j) * entry(i, j) : 0;
      finite_ = (finite_ || columns_.empty()) && is_finite(squares);
      (squares == 0 ? zero_columns_ : columns_).push_back(j);
      if (squares != 0) norms_.push_back(std::sqrt(squares));
    }
    const int size = int(columns_.size());
    matrix_.assign(std::size_t(size) * size, 0.0);
    for (int i = 0; i < size; ++i) {
      for (int j = i; j < size; ++j) {
        matrix_[std::size_t(i) * size + j] = entry(columns_[i], columns_[j]) / norms_[j];
      }
    }
    values_.clear();
  }

  // Shrinks each column by how much looser its own tolerance, tolerance_of(column), is than
  // `tolerance`. That one then serves them all. Condition numbers must be found before.
  template <class ToleranceOf>
  void even_out(double tolerance, double loosest, ToleranceOf tolerance_of) {
    const int size = int(columns_.size());
    if (loosest == tolerance || rank(loosest) == size) return;
    for (int j = 0; j < size; ++j) {
      const double looseness = tolerance_of(columns_[j]) / tolerance;
      norms_[j] *= looseness;
      for (int i = 0; i <= j; ++i) matrix_[std::size_t(i) * size + j] /= looseness;
    }
    values_.clear();
  }
  // For columns that count from the intercept's.
  void even_out(double tolerance, const Precision& precision) {
    even_out(tolerance, precision.loosest(tolerance),
             [&](int column) { return precision.tolerance_of(column, tolerance); });
  }

  // Of the nonzero columns, and of the singular values that `tolerance` keeps.
  double condition_number(double tolerance = 0);
  int rank(double tolerance);
  // No less than the condition number, and at most its size times that. It takes no SVD, and is
  // infinite or NaN if a column is zero or dependent.
  double condition_bound() const;

  // Which columns of a dependence stay: the best conditioned ones, or those that come first.
  enum class Keep { kBest, kEarliest };
  Dependence find_dependence(double tolerance, Keep keep = Keep::kBest);

 private:
  bool bisects() const;
  double value(int place);  // from the largest singular value
  // The largest, which for unit columns is at least 1. It stays so where all of them have shrunk.
  double scale() { return max(value(0), 1.0); }
  double remainder_of(const std::vector<double>& vector) const;
  void refit(std::vector<double>& vector, int pivot) const;

  Method method_;
  int all_columns_ = 0;
  bool finite_ = true;  // overflow is reported elsewhere; here it only must not reach the SVD
  std::vector<int> columns_, zero_columns_;
  std::vector<double> norms_, matrix_, values_;
  GolubKahan solver_;
};

}  // namespace lw
