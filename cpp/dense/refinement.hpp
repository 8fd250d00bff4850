// Solves one target against a factored Design, to the digits that float64 input allows.
//
// Each step finds the residual and X'W times it in double-double, and corrects the solution through
// the triangular factor (the corrected seminormal equations; Björck, 1987). With the solution
// itself in double-double, the error shrinks by about condition × epsilon a step, and Q is never
// needed.
#pragma once

#include "dense/design.hpp"
#include "support/double_double.hpp"

namespace lw {

class Refinement {
 public:
  // `y` is zero where the design's weight is.
  void solve(const Design& design, const Lanes* y);

  std::vector<DoubleDouble<double>> coefficients;  // over the design's kept columns
  const Lanes* residuals() const { return residuals_.data(); }
  double sse = 0, tss = 0;  // tss is 0 where y does not vary

 private:
  void start(const Design& design, const Lanes* y);
  void find_gradient(const Design& design, const Lanes* y);
  double find_step(const Design& design);
  void take_step(const Design& design);
  bool is_settled(const Design& design, double step_size) const;
  void finish(const Design& design);

  Buffer residuals_;
  std::vector<DoubleDouble<Lanes>> sums_;
  std::vector<double> gradient_, turned_, step_;
  double y_norm_ = 0;
};

}  // namespace lw
