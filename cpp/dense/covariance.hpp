// Leverage, and the covariance of a dense fit's coefficients.
#pragma once

#include "dense/design.hpp"
#include "model/options.hpp"

namespace lw {

class Covariance {
 public:
  Covariance(const Options& options, const Clusters& clusters)
      : kind_(options.cov), hac_lags_(options.hac_lags), clusters_(clusters) {}

  bool is_robust() const { return kind_ != CovarianceKind::kClassical; }

  // The hat matrix's diagonal, valid until the next call.
  const Lanes* leverage(const Design& design);

  // Of the coefficients: all of it or its diagonal. Or the robust filling, which is that of the
  // noise in the design's orthonormal basis.
  enum Part { kWhole, kDiagonal, kFilling };
  // Square, over the kept columns. The classical one is for noise of variance 1.
  void compute(const Design& design, const Sample& sample, const Lanes* residuals, Part part,
               std::vector<double>& matrix);

  std::array<double, 3> cluster_counts{};  // of each way, in the last fit

 private:
  void find_influence(const Design& design, const Lanes* residuals, bool on_coefficients);
  Index sum_clusters(const Design& design, const Sample& sample, Index way);
  Index close_gaps(const Design& design);
  const Lanes* smooth(const Lanes* column, Index rows);
  Lanes* influence(Index k) const { return influence_.data() + k * stride_; }

  CovarianceKind kind_;
  Index hac_lags_, stride_ = 0;
  Clusters clusters_;
  Buffer row_, leverage_, influence_, smoothed_;
  std::vector<Index> place_of_cluster_, places_;  // the first is -1 between calls
};

}  // namespace lw
