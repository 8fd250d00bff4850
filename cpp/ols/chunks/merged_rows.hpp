// The passes over rows that are gone, answered from their ChunkSums.
#pragma once

#include "ols/chunks/chunk_sums.hpp"

namespace lw::ols {

class MergedRows final : public RowPasses {
 public:
  MergedRows(const Options& options, const ChunkSums& sums);

  // From now on it answers from the second pass, which measured these coefficients, by column.
  void use_measurement(std::vector<DoubleDouble<double>> measured) {
    measured_ = std::move(measured);
  }

  void factor(bool with_y, Triangle& triangle) const override;
  Start<double> start(std::span<const int> of_columns) const override;
  Misfit<double> measure(std::span<const int> of_columns, const DoubleDouble<double>* coefficients,
                         const TermSizes<double>* sizes) const override;
  bool are_at_hand() const override { return false; }
  double spike_ratio() const override;
  std::optional<double> solve_by_rotations(const Factorisation& qr,
                                           DoubleDouble<double>* coefficients) const override;

 private:
  // In the triangle.
  Index place_of(int column) const {
    return intercept() ? column : (column + columns - 1) % columns;
  }
  // That column of the triangle, times a vector.
  double product(Index place, const std::vector<double>& vector) const;
  std::vector<double> z() const;

  const ChunkSums& sums_;
  std::vector<DoubleDouble<double>> measured_;
};

}  // namespace lw::ols
