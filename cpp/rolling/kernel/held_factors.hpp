// The factors of a few packs, copied out of a state so that they can stay in registers.
#pragma once

#include "rolling/factor/relevance.hpp"
#include "rolling/plan.hpp"
#include "rolling/solve/quick_fit.hpp"

namespace lw {

// Where many packs share a design, that is held on its own, with a `Count` of 0. Its adder then
// keeps the rotations for the packs to replay.
template <int Fixed, class D, Form kForm, int Count>
class HeldFactors {
  static constexpr bool kShared = kLanesOf<D> == 1;
  static constexpr Layout<Fixed, is_lean(kForm)> at{};

 public:
  using Adder = RowAdder<Fixed, D, is_lean(kForm)>;
  static constexpr bool kHasDesigns = !kShared || Count == 0;
  static constexpr int kSize = std::max(Count, 1);
  static constexpr int kDesignSize = at.design_size(may_have_relevance(kForm));
  static constexpr int kResponseSize = at.response_size(true);

  // Those from `pack` on.
  HeldFactors(const Lanes* state, Index pack, Places<D> places, const WindowRule& rule) {
    repeat<kSize>([&](int p) {
      for (int i = at.design_size(false); i < kDesignSize; ++i) designs[p][i] = 0.0;
      responses[p][at.sse()] = 0.0;
    });
    pair_entries(state, pack, places, rule, [](auto& held, const auto& entry) { held = entry; });
    // A lean origin is the first usable row.
    repeat<is_lean(kForm) * kHasDesigns * kSize>([&](int p) {
      if (any(designs[p][at.count()] == 0.0)) moves_ = OriginMoves::kSeldom;
    });
  }

  // Without what a lean factor skips.
  void copy_to(Lanes* state, Index pack, Places<D> places, const WindowRule& rule) {
    pair_entries(state, pack, places, rule, [](const auto& held, auto& entry) { entry = held; });
  }
  void store(Lanes* state, Index pack, Places<D> places, const WindowRule& rule) {
    copy_to(state, pack, places, rule);
    for (int p = 0; p < kHasDesigns * kSize; ++p) at.complete(places.design(state, pack + p));
  }

  // `relevance` is read only if the rule has any.
  void add(Index pack, const Row& row, const Relevance* relevance, const WindowRule& rule,
           Adder& kept) {
    repeat<kSize>([&](int p) {
      Adder local_adder;
      Adder& adder = kShared ? kept : local_adder;
      if constexpr (kHasDesigns) {
        D factor = 1.0;
        if constexpr (may_have_relevance(kForm)) {
          if (rule.has_relevance) {
            count_relevance(at, adder.can_use(row, pack + p), *relevance, rule.has_window_weights,
                            designs[p], designs[p]);
            factor = narrow<D>(relevance->factor);
          }
        }
        adder.add_design(designs[p], designs[p], row, pack + p, rule.intercept, factor, moves_);
      }
      if constexpr (Count > 0) {
        __builtin_prefetch(row.y + (pack + p + kPacksAhead) * kLanes, 0, 2);
        adder.add_response(responses[p], responses[p], row.y_of(pack + p), rule.with_sse);
      }
    });
  }

  // Under decay, it first ages the factors to the time of the row.
  void add_later(Index pack, const Row& row, const WindowRule& rule, Adder& kept) {
    repeat<kHasDesigns * kSize>(
        [&](int p) { aged_design(rule, row.decay, designs[p], designs[p]); });
    repeat<Count>([&](int p) { aged_response(rule, row.decay, responses[p], responses[p]); });
    if (kForm == Form::kWithRelevance) moves_ = OriginMoves::kOften;
    const Relevance newest = Relevance::of_newest_row();
    add(pack, row, &newest, rule, kept);
  }

  // Each gives that part of any factor after a `step` of time. It uses `to` if the rule has
  // relevance, and otherwise reads no step.
  static const D* aged_design(const WindowRule& rule, const Relevance* step, const D* design,
                              D* to) {
    if (!rule.has_relevance) return design;
    if constexpr (may_have_relevance(kForm)) age_design(at, *step, design, to);
    return to;
  }
  static const Lanes* aged_response(const WindowRule& rule, const Relevance* step,
                                    const Lanes* response, Lanes* to) {
    if (!rule.has_relevance) return response;
    if constexpr (may_have_relevance(kForm)) age_response(at, *step, rule.with_sse, response, to);
    return to;
  }

  D designs[kSize][kDesignSize];
  Lanes responses[kSize][kResponseSize];

 private:
  static constexpr Index kPacksAhead = 8;

  // Calls act(entry that is held, entry of the state) on all that the factors use.
  void pair_entries(auto* state, Index pack, Places<D> places, const WindowRule& rule, auto act) {
    repeat<kSize>([&](int p) {
      const auto design = places.design(state, pack + p);
      const auto response = places.response(state, pack + p);
      repeat<kHasDesigns * kDesignSize>([&](int i) {
        if (!at.skips(i) && i < at.design_size(rule.has_relevance)) act(designs[p][i], design[i]);
      });
      repeat<(Count > 0) * kResponseSize>([&](int i) {
        if (i < at.response_size(rule.with_sse)) act(responses[p][i], response[i]);
      });
    });
  }

  OriginMoves moves_ = is_lean(kForm) ? OriginMoves::kNever : OriginMoves::kSeldom;
};

}  // namespace lw
