// A regression with fixed effects. By Frisch, Waugh and Lovell's theorem, it is the regression of
// what the effects leave of y on what they leave of X.
#pragma once

#include "ols/call.hpp"
#include "ols/effects/effects.hpp"
#include "ols/fitter.hpp"

namespace lw::ols {

class AbsorbedFit {
 public:
  explicit AbsorbedFit(const Call& call);

  // `threads` share the work of each of its fits.
  void set_sample(const Sample& sample, Threads threads);
  void fit(Index target, const Destination& destination, const RowPlanes& planes);

 private:
  // kYEffects holds y as it was given, until the effects are removed.
  enum { kWeights, kUsableWeights, kLeverages, kYEffects, kY, kFirstRegressor };

  double* column(Index index) const { return doubles(memory_.data() + index * stride_); }
  bool load(Index target);
  bool remove_effects(bool with_x);
  void write_rows(const RowPlanes& in_order, const RowPlanes& planes) const;
  double given_spike_ratio() const;

  const Panel& given_;
  Keys keys_;
  Clusters given_clusters_;
  Options options_;
  Sample sample_;
  Threads threads_;
  Index target_ = 0, stride_;
  Effects effects_;
  bool has_design_ = false;
  // The sample's rows in order, less their effects.
  Buffer memory_, results_;
  std::vector<char> was_present_;  // in the y that the design was loaded with
  std::vector<Index> cluster_codes_;
  Panel panel_;
  Clusters clusters_;
  Absorbed absorbed_;
  std::optional<Fitter> fitter_;
};

}  // namespace lw::ols
