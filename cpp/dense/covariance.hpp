// Leverage, and the covariance of a dense fit's coefficients.
#pragma once

#include "dense/design.hpp"
#include "model/options.hpp"

namespace lw {

class Covariance {
 public:
  Covariance(CovarianceKind kind, Index hac_lags) : kind_(kind), hac_lags_(hac_lags) {}

  bool is_robust() const { return kind_ != CovarianceKind::kClassical; }

  // The hat matrix's diagonal, valid until the next call.
  const Lanes* leverage(const Design& design);

  // Square, over the kept columns. The classical one is for noise of variance 1. Unless it is
  // to be `whole`, only its diagonal is written.
  void compute(const Design& design, const Lanes* residuals, bool whole,
               std::vector<double>& matrix);

 private:
  void find_influence(const Design& design, const Lanes* residuals);
  Index close_gaps(const Design& design);
  const Lanes* smooth(const Lanes* column, Index rows);
  Lanes* influence(Index k) const { return influence_.data() + k * stride_; }

  CovarianceKind kind_;
  Index hac_lags_, stride_ = 0;
  Buffer row_, leverage_, influence_, smoothed_;
};

}  // namespace lw
