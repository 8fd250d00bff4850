// A whole call of `ols`: one fit for each group and target.
#pragma once

#include "base/parallel.hpp"
#include "model/options.hpp"
#include "model/outputs.hpp"
#include "model/panel.hpp"
#include "ols/report/prediction.hpp"

namespace lw::ols {

struct Call {
  const Panel& panel;
  Grouping grouping;
  Clusters clusters;
  Keys absorbed;
  const Options& options;
  Outputs outputs;
  // What belongs to the rows. Each target's lie together, so that threads share no cache lines.
  Outputs row_outputs;
  NullTable& nulls;

  Index rows_of(Index group) const { return grouping.edges[group + 1] - grouping.edges[group]; }
  int regressors() const { return options.degree.value_or(panel.regressors); }
  // Whether its fits have coefficients, and nothing to do but minimise the squares of the given X.
  bool is_plain() const {
    const bool has_coefficients = options.intercept || panel.regressors > 0;
    return has_coefficients && !options.restrictions && !options.degree && absorbed.ways == 0;
  }
  Index offset_of(Index group, Index target) const { return group * panel.targets + target; }
};

// Rough cost, for choosing threads.
double nanoseconds_to_fit(const Call& call);

void fit_groups(const Call& call, Threads threads);

}  // namespace lw::ols
