// What one regression is made from. Its columns count from the intercept's, 0, whether or not the
// model has one.
#pragma once

#include <functional>

#include "model/options.hpp"
#include "model/panel.hpp"

namespace lw::ols {

// What fixed effects took out of a fit's data. The fit's intercept stands for one of them, and is
// not reported.
struct Absorbed {
  double rank = 0, nested_rank = 0;  // see Effects
  // Under clusters and HAC: how many rows their own effects fit exactly, and a flag for each row.
  double singletons = 0;
  std::span<const char> is_singleton;  // empty if none is
  // The root mean square of the effects in y, and in each regressor. The rank rule needs those, to
  // tell what they leave from its rounding.
  std::vector<double> levels;
  // The spike ratio of the regressors as they were given. The effects smear a spike over its level,
  // where it no longer stands out.
  std::function<double()> spike_ratio;
  double y_deviation = 0;            // of the given y, about its mean
  const double* leverage = nullptr;  // each row's on the other effects; absent with two keys
  const Panel* low_parts = nullptr;  // what rounding took from y and X, or absent
};

// The rows that a fit may use: consecutive positions.
struct Sample {
  Grouping grouping;
  Index begin = 0, count = 0;
  Index group = 0;                    // whose restrictions apply
  const double* relevance = nullptr;  // one factor a row, or absent

  static Sample of_group(const Grouping& grouping, Index group) {
    const Index begin = grouping.edges[group];
    return {grouping, begin, grouping.edges[group + 1] - begin, group};
  }

  // In the panel.
  Index row(Index i) const { return grouping.row(begin + i); }
  Lanes relevance_of(Index pack) const {
    if (!relevance) return 1.0;
    return Lanes::build(
        [&](int lane) { return relevance[std::min(pack * kLanes + lane, count - 1)]; });
  }
  // Copies part of a column, and pads its last pack with NaN.
  void copy(const Strided& from, Index target, Index first, Index rows, double* to) const;
};

}  // namespace lw::ols
