// What decay and window weights do to a factor. In each function `from` and `to` may be the same.
#pragma once

#include "rolling/factor/factor.hpp"

namespace lw {

// Notes a row that is about to be added. Only window weights can make it irrelevant.
template <int Fixed, class D>
void count_relevance(Layout<Fixed> at, MaskOf<D> usable, const Relevance& relevance,
                     bool has_window_weights, const D* from, D* to) {
  const D added = only(usable, narrow<D>(relevance.factor));
  to[at.relevance()] = from[at.relevance()] + added;
  to[at.relevance_squares()] = fma(added, added, from[at.relevance_squares()]);
  to[at.idle()] = select(usable, min(from[at.idle()], narrow<D>(relevance.age)), from[at.idle()]);
  to[at.relevant_count()] = from[at.relevant_count()];
  if (has_window_weights) to[at.relevant_count()] += only(added > 0.0, D(1.0));
}

// Makes every row older by a `step` of time, which multiplies its weight.
template <int Fixed, class D>
void age_design(Layout<Fixed> at, const Relevance& step, const D* from, D* to) {
  const D factor = narrow<D>(step.factor);
  to[at.kCount] = from[at.kCount];
  to[at.kOriginWeight] = from[at.kOriginWeight] * factor;
  for_range<Fixed>(0, at.columns(), [&](int j) {
    if (j > 0) to[at.origin(j)] = from[at.origin(j)];
    at.set_pivot(to, j, Pivot<D>::of(from[at.d(j)] * factor));
    for_range<Fixed>(0, j, [&](int i) { to[at.g(i, j)] = from[at.g(i, j)] * factor; });
  });
  to[at.relevance()] = from[at.relevance()] * factor;
  to[at.relevance_squares()] = from[at.relevance_squares()] * factor * factor;
  to[at.idle()] = from[at.idle()] + narrow<D>(step.age);
  to[at.relevant_count()] = from[at.relevant_count()];
}

template <int Fixed>
void age_response(Layout<Fixed> at, const Relevance& step, bool with_sse, const Lanes* from,
                  Lanes* to) {
  const Lanes factor = step.factor;
  to[at.kResponseOrigin] = from[at.kResponseOrigin];
  for_range<Fixed>(0, at.columns(), [&](int i) { to[at.z(i)] = from[at.z(i)] * factor; });
  if (with_sse) to[at.sse()] = from[at.sse()] * factor;
}

}  // namespace lw
