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
  // [y X] for the sample's rows in order, as the panel of a fit.
  struct Table {
    Buffer memory;
    Index stride = 0;
    Panel panel;

    void allocate(Index rows, int regressors, const double* weights);
    double* column(Index j) const { return doubles(memory.data() + j * stride); }
  };

  Strided given_column(int j) const { return j == 0 ? given_.y : given_.x.column(j - 1); }
  bool is_usable(Index i) const { return weights_.empty() || weights_[i] > 0; }
  bool copy_column(int j);
  bool has_gaps_of_design() const;
  void compare_with_clusters();
  bool link_and_copy(bool links, int columns);
  void find_weights(bool has_gaps);
  bool seems_complete() const;
  void load_design();
  bool is_explained(int j) const;
  bool remove_effects(int columns);
  bool needs_low_parts(const Fit& fit) const;
  void find_low_parts();
  void balance_y(const Fit& fit);
  double given_spike_ratio() const;
  void report(Fitter& fitter, const Fit& fit, const Destination& destination,
              const RowPlanes& planes);

  const Panel& given_;
  Keys keys_;
  Clusters given_clusters_;
  Options options_;
  FieldSet fields_;
  bool wants_leverage_ = false;
  Sample sample_;
  Threads threads_;
  Index target_ = 0;

  // Of the design, which targets with the same gaps share.
  bool has_design_ = false;
  std::vector<char> was_present_;  // in the y that it was loaded with; empty if all were
  std::vector<double> weights_;    // 0 in an unusable row; empty if all are 1
  Effects effects_;
  std::vector<char> is_singleton_;
  std::optional<Index> counted_effects_;
  std::vector<double> leverage_;
  std::vector<Index> cluster_codes_;
  Clusters clusters_;
  std::vector<ColumnEffects> of_columns_;  // y's first
  Absorbed absorbed_;

  Table left_;        // what the effects leave
  Table high_, low_;  // the same in double-double, where float64 will not do
  Fitter fitter_;
  Buffer results_;
};

}  // namespace lw::ols
