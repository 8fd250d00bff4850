// Small fits, one in each lane. They take the same stages as Fitter's, but only the ordinary way
// through each: a fit whose rank, range or refinement is in doubt is left to that.
//
// Whether a fit comes here depends on its own shape and on the options alone, and it gets the same
// bits in any lane as it does by itself. So it depends on no other fit.
#pragma once

#include "ols/call.hpp"
#include "ols/lanes/lane_rows.hpp"
#include "ols/report/residual_sums.hpp"

namespace lw::ols {

// The most rows of a fit that goes in the lanes, or -1 if none of the call's does.
Index most_rows_in_lanes(const Call& call);

// V is Lanes, or a double for one fit alone.
template <class V>
class LaneFitter {
 public:
  explicit LaneFitter(const Call& call);

  // What is still to be written, by Fitter.
  struct Doubts {
    MaskOf<V> fits{}, errors{}, centred_slopes{};
  };
  Doubts fit(std::span<const Seat> seats);

  const LaneRows<V>& rows() const { return rows_; }

 private:
  // What targets with the same weighted design share.
  struct Factorisation {
    std::vector<V> r;  // as RowPasses::factor lays it out
    Inverse<V> inverse;
    V condition_bound, condition_number;
    MaskOf<V> spans_constant;
    std::vector<V> constant;  // as Constant::slopes, but from the first regressor's
    MaskOf<V> has_enough_rows, is_clear;
    bool has_leverage;
  };
  struct Solution {
    Refined<V> refined;
    Level<V> level;
    MaskOf<V> is_clear;
  };
  class Writer;

  Centred<V> kept() const { return {kept_, rows_.origin.data()}; }
  V r(Index i, Index j) const { return qr_.r[i * columns_ + j]; }
  V* scratch(Index vectors, Index stride = kScratchStride) {
    return reinterpret_cast<V*>(scratch_.reserve(packs_for(vectors * stride * kLanesOf<V>)));
  }

  // lane_fitter.cpp
  void factor();
  void factorise();
  MaskOf<V> find_constant();
  V find_condition_number(const V* raw_norms);
  void refine();
  // lane_report.hpp
  ResidualSums<V> pass_over_residuals();
  void find_leverage();
  MaskOf<V> find_meat();
  MaskOf<V> find_covariance();
  void report_coefficients(const Writer& put);
  void report_matrices(const V& noise, const Writer& put);
  void report_rows(std::span<const Seat> seats, MaskOf<V> exists);
  Doubts report(std::span<const Seat> seats);

  static constexpr Index kScratchStride = kBlockPacks + 1;

  const Call& call_;
  const Options& options_;
  const int columns_;
  std::vector<int> kept_;
  LaneRows<V> rows_;
  Factorisation qr_{};
  Solution fit_{};

  // Memory that the stages use again.
  Buffer scratch_;
  std::vector<BasicReflector<V>> reflectors_;
  Start<V> start_;
  Misfit<V> misfit_;
  std::vector<V> residuals_, leverage_, coefficients_, errors_, covariance_, meat_;
};

}  // namespace lw::ols
