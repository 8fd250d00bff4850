// Many targets on one design that is too large for OwnDesigns: a target in each lane, beside a
// design of plain doubles. That is read once for them all, and stays in the caches.
//
// Its factorisation is Fitter's, and its rows are laid out in Fitter's strands. So a target gets
// the same bits here as there, and any that has gaps of its own can go there instead.
#pragma once

#include "ols/call.hpp"
#include "ols/factor/factorisation.hpp"
#include "ols/lanes/lane_design.hpp"
#include "ols/rows/scaled_rows.hpp"

namespace lw::ols {

// See lane_design.hpp.
class SharedDesign {
 public:
  using Value = Lanes;
  using Entry = double;

  // Whether it is the faster way for a group of so many rows.
  static bool suits(const Call& call, Index rows);

  explicit SharedDesign(const Call& call);

  // The seats are of one group.
  bool load(std::span<const Seat> seats);
  const LaneRows<Lanes, double>& rows() const { return rows_; }
  const LaneFactorisation<Lanes>& qr() const { return qr_; }
  const double* leverage();

 private:
  Lanes* find_common_gaps(const Sample& sample);
  bool enter(const Sample& sample);
  void lay_out_strands();
  void copy_design();
  void copy_factorisation();

  const Call& call_;
  Index group_ = kNowhere;
  bool is_ordinary_ = false;  // whether that group's design can serve

  // As Fitter would have them.
  RowMemory row_memory_;
  FactorMemory factor_memory_;
  std::unique_ptr<ScaledRows> scaled_;
  Factorisation factorisation_;

  std::vector<char> is_common_gap_;  // by row of the sample
  std::vector<double> design_;       // by place: the weights, and then the columns
  std::vector<double> leverage_;     // empty until it is asked for
  std::vector<Lanes> given_y_, y_;
  LaneRows<Lanes, double> rows_{};
  LaneFactorisation<Lanes> qr_{};
};

}  // namespace lw::ols
