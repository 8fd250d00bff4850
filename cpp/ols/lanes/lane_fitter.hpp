// Fits that are solved and reported together, one in each lane. They take the same stages as
// Fitter's, but only the ordinary way through each: a fit whose rank, range or refinement is in
// doubt is left to that.
#pragma once

#include "ols/call.hpp"
#include "ols/lanes/lane_clusters.hpp"
#include "ols/report/residual_sums.hpp"

namespace lw::ols {

// Designs is OwnDesigns or SharedDesign, which take the first two stages.
template <class Designs>
class LaneFitter {
 public:
  using V = typename Designs::Value;
  using D = typename Designs::Entry;

  explicit LaneFitter(const Call& call);
  LaneFitter(const LaneFitter&) = delete;

  // What is still to be written, by Fitter.
  struct Doubts {
    MaskOf<V> fits{}, errors{}, centred_slopes{};
  };
  Doubts fit(std::span<const Seat> seats);

  // Of the last seats.
  const V* given_y() const { return rows_.given_y; }

 private:
  struct Solution {
    Refined<V> refined;
    Level<V> level;
    MaskOf<V> is_clear;
  };
  class Writer;
  enum { kGradient, kTurned, kNorms, kVectors };

  Centred<V> kept() const { return {qr_.kept, rows_.origin.data()}; }
  // Room for an entry for each column.
  V* vector(Index index) { return &vectors_[index * columns_]; }

  // lane_fitter.cpp
  void converge(const Stepper<V>& stepper, MaskOf<V> is_live, MaskOf<V> has_wide_weights);
  void refine();
  // lane_report.hpp
  ResidualSums<V> pass_over_residuals();
  MaskOf<V> find_meat(std::span<const Seat> seats);
  MaskOf<V> has_clusters() const;
  V cluster_floor() const;
  MaskOf<V> find_covariance(std::span<const Seat> seats);
  void report_coefficients(const Writer& put);
  void report_matrices(const V& noise, const Writer& put);
  void predict_gaps();
  void report_rows(std::span<const Seat> seats, MaskOf<V> exists);
  Doubts report(std::span<const Seat> seats);

  const Call& call_;
  const Options& options_;
  const int columns_;
  Designs designs_;
  const LaneRows<V, D>& rows_;
  const LaneFactorisation<V>& qr_;
  Solution fit_{};
  std::optional<LaneClusters<V>> clusters_;

  // Memory that the stages use again.
  Buffer scratch_, matrix_;
  Start<V> start_, spare_start_;
  Misfit<V> misfit_, spare_misfit_;
  Refined<V> ended_;
  std::vector<V> vectors_, residuals_, ended_residuals_, predicted_;
  std::vector<V> coefficients_, errors_, covariance_, meat_;
};

}  // namespace lw::ols
