// The copy of y from which a fit finds its larger results later.
#pragma once

#include "ols/call.hpp"
#include "ols/rows/sample.hpp"

namespace lw::ols {

// One thread's part of it. In a call with one group, targets without any value take no place, so
// that the end of each thread's share is never touched.
class KeptTargets {
 public:
  explicit KeptTargets(const Call& call) : call_(call) {}

  bool is_wanted() const { return call_.row_outputs.wants(kKeptY); }

  // The sample's values lie `step` apart.
  void keep(const Sample& sample, Index target, const double* values, Index step) {
    const bool has_groups = call_.grouping.groups() > 1;
    if (has_groups || target != next_target_) place_ = target;
    next_target_ = target + 1;
    Index first = 0;
    while (first < sample.count && !is_finite(values[first * step])) ++first;
    const bool is_kept = has_groups || first < sample.count;
    const Index place = is_kept ? place_++ : kNowhere;
    std::memcpy(call_.outputs.plane(kKeptPlace) + call_.offset_of(sample.group, target), &place,
                sizeof place);
    if (!is_kept) return;

    double* const rows = call_.row_outputs.plane(kKeptY) + place * call_.panel.rows;
    if (sample.grouping.order) {
      for (Index i = 0; i < sample.count; ++i) rows[sample.row(i)] = values[i * step];
    } else {
      for (Index i = 0; i < sample.count; ++i) rows[sample.begin + i] = values[i * step];
    }
  }

 private:
  const Call& call_;
  Index next_target_ = kNowhere, place_ = 0;
};

}  // namespace lw::ols
