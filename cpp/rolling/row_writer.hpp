#pragma once

#include "rolling/kernel.hpp"

namespace lw {

// Writes the results of one row of a tile. It copies what it needs, to keep that in registers.
class RowWriter {
 public:
  explicit RowWriter(const Report& report)
      : outputs_(*report.outputs),
        alpha_(outputs_.data[kAlpha]),
        beta_(outputs_.data[kBeta]),
        status_(outputs_.status),
        gaps_(report.gaps),
        plane_size_(outputs_.plane_size),
        offset_(report.offset),
        ahead_(report.ahead),
        targets_(report.targets) {}

  void advance(Index step) { offset_ += step; }

  void put(Index pack, Field field, Index plane, LanesRef value) const {
    store(pack, value, outputs_.plane(field, plane) + offset_);
  }

  // Writes the coefficients and the status. `blank` is NaN where there is no fit.
  template <class Coefficients, class Few>
  void put_fit(Index pack, const Coefficients& coefficients, LanesRef blank, Few too_few,
               LanesRef status) const {
    if (alpha_) store(pack, coefficients[0], alpha_ + offset_);
    for (int j = 1; beta_ && j < int(coefficients.size()); ++j) {
      store(pack, coefficients[j], beta_ + (j - 1) * plane_size_ + offset_);
    }
    if (!any(is_nan(blank))) [[likely]]
      return put_status(pack, status);
    Lanes failure = select(too_few, Lanes(kTooFew), Lanes(kOutOfRange));
    if (gaps_) failure = select(gaps_[pack] > 0.0, Lanes(kTooFew), failure);
    put_status(pack, select(is_nan(blank), failure, status));
  }

  void store(Index pack, LanesRef value, double* row) const {
    double* const to = row + pack * kLanes;
    // Rows are too far apart for the hardware to see that the next will be written.
    __builtin_prefetch(to + ahead_, 1);
    if (is_full(pack)) [[likely]]
      return value.store(to);
    value.store_first(targets_ % kLanes, to);
  }

 private:
  bool is_full(Index pack) const { return pack < targets_ / kLanes; }

  void put_status(Index pack, LanesRef codes) const {
    std::int8_t* const to = status_ + offset_ + pack * kLanes;
    __builtin_prefetch(to + ahead_, 1);
    std::uint64_t bytes = to_bytes(codes);
    if (is_full(pack)) [[likely]] {
      std::memcpy(to, &bytes, kLanes);
    } else {
      for (Index lane = 0; lane < targets_ % kLanes; ++lane, bytes >>= 8)
        to[lane] = std::int8_t(bytes);
    }
  }

  const Outputs& outputs_;
  double *alpha_, *beta_;
  std::int8_t* status_;
  const Lanes* gaps_;
  Index plane_size_, offset_, ahead_, targets_;
};

}  // namespace lw
