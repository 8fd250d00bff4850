// Small fits, each with its own design in a lane, and the QR of those.
//
// Whether a fit comes here depends on its own shape and on the options alone, and it gets the same
// bits in any lane as it does by itself. So it depends on no other fit.
#pragma once

#include "ols/call.hpp"
#include "ols/lanes/own_rows.hpp"

namespace lw::ols {

// The most rows of such a fit, or -1 if none of the call's is one.
Index most_rows_in_lanes(const Call& call);

// See lane_design.hpp.
template <class V>
class OwnDesigns {
 public:
  using Value = V;
  using Entry = V;

  explicit OwnDesigns(const Call& call);

  bool load(std::span<const Seat> seats);
  const LaneRows<V, V>& rows() const { return rows_; }
  const LaneFactorisation<V>& qr() const { return qr_; }
  const V* leverage();

 private:
  V r(Index i, Index j) const { return r_[i * columns_ + j]; }
  void factor();
  void factorise();
  MaskOf<V> find_constant();
  V find_condition_number(const V* raw_norms);

  const Call& call_;
  const Options& options_;
  const int columns_;
  OwnRows<V> rows_;
  std::vector<V> r_;  // as RowPasses::factor lays it out
  LaneFactorisation<V> qr_{};
  std::vector<V> leverage_;  // empty until it is asked for

  Buffer scratch_;
  std::vector<BasicReflector<V>> reflectors_;
};

}  // namespace lw::ols
