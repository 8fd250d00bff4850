// The one implementation of Kernel: general for D = Lanes, shared for D = double.
#pragma once

#include "rolling/window_fit.hpp"

namespace lw {

template <int Fixed, class D>
class TileKernel final : public Kernel {
 public:
  explicit TileKernel(const Model& model)
      : model_(model),
        at_{model.regressors},
        design_packs_(packs_for(at_.design_size(model.decays()) * kLanesOf<D>)),
        pack_stride_(at_.response_size(model.with_sse) + (kShared ? 0 : design_packs_)),
        adder_(at_),
        merged_(at_),
        merged_y_(at_),
        full_(at_, model) {}

  Index state_size(Index packs) const override {
    return packs * pack_stride_ + (kShared ? design_packs_ : 0);
  }

  void clear(Index packs, Lanes* state) const override {
    std::fill_n(state, state_size(packs), Lanes(0.0));
    if (!model_.decays()) return;
    for_each_design(packs, [&](Index pack, Index) { design(state, pack)[at_.idle()] = kInfinity; });
  }

  [[gnu::flatten]] void add(Index packs, const Row& shared_row, LanesRef relevance, LanesRef age,
                            const Lanes* from, Lanes* to) override {
    // Locals, which the compiler knows that no store can change.
    const Row row = shared_row;
    const Model model = model_;
    const Index stride = pack_stride_, design_packs = design_packs_;
    const bool is_careful = has_extremes;
    auto&& adder = scratch(adder_);
    for_each_design(packs, [&](Index first, Index end) {
      const Lanes* x = row.design + first * row.design_stride;
      const Lanes* before = from + first * stride;
      Lanes* after = to + first * stride;
      D weight = narrow<D>(x[0]);
      MaskOf<D> usable = weight > 0.0;
      if constexpr (!kShared) {
        usable = usable && row.y[first] == row.y[first];
        weight = only(usable, weight);
      }
      if (model.decays()) {
        weight *= narrow<D>(relevance);
        count_relevance(design(before, 0), design(after, 0), usable, relevance, age);
      }
      adder.add_design(design(before, 0), design(after, 0), x, usable, weight, model.intercept);
      for (Index pack = first; pack < end; ++pack) {
        const Index response = design_packs + pack * stride;
        adder.add_response(from + response, to + response, row.y[pack], model.with_sse);
      }
      if (is_careful) [[unlikely]]
        spoil(to, first, end, adder.spoilage_of(weight));
    });
  }

  void age(Index packs, LanesRef ticks, LanesRef decay, const Lanes* from,
           Lanes* to) const override {
    const D factor = narrow<D>(decay);
    const int response_size = at_.response_size(model_.with_sse);
    for_each_design(packs, [&](Index first, Index end) {
      const D* young = design(from, first);
      D* aged = design(to, first);
      aged[at_.kCount] = young[at_.kCount];
      aged[at_.kOriginWeight] = young[at_.kOriginWeight] * factor;
      for (int j = 1; j < at_.columns(); ++j) aged[at_.origin(j)] = young[at_.origin(j)];
      for (int i = 0; i < at_.columns(); ++i) {
        at_.set_pivot(aged, i, Pivot<D>::of(young[at_.d(i)] * factor));
      }
      for (int i = at_.d(at_.columns()); i <= at_.relevance(); ++i) aged[i] = young[i] * factor;
      aged[at_.relevance_squares()] = young[at_.relevance_squares()] * factor * factor;
      aged[at_.idle()] = young[at_.idle()] + narrow<D>(ticks);
      for (Index pack = first; pack < end; ++pack) {
        response(to, pack)[at_.kResponseOrigin] = response(from, pack)[at_.kResponseOrigin];
        for (int i = at_.z(0); i < response_size; ++i) {
          response(to, pack)[i] = response(from, pack)[i] * decay;
        }
      }
    });
  }

  [[gnu::flatten]] void fold(Index packs, const Lanes* one, const Lanes* other,
                             Lanes* to) override {
    const bool with_sse = model_.with_sse;
    auto&& merged = scratch(merged_);
    auto&& y = scratch(merged_y_);
    for_each_design(packs, [&](Index first, Index end) {
      const D *const a = design(one, first), *const b = design(other, first);
      D* const both = design(to, first);
      merged.merge(a, b);
      merged.store(a, b, both);
      if (model_.decays()) {
        for (const int sum : {at_.relevance(), at_.relevance_squares()})
          both[sum] = a[sum] + b[sum];
        both[at_.idle()] = min(a[at_.idle()], b[at_.idle()]);
      }
      for (Index pack = first; pack < end; ++pack) {
        merged.merge(response(one, pack), response(other, pack), with_sse, y);
        merged.store(a, b, response(one, pack), response(other, pack), y, with_sse,
                     response(to, pack));
      }
      if (has_extremes) [[unlikely]]
        spoil(to, first, end, merged.spoilage_of(b));
    });
  }

  void solve(Index packs, const Lanes* tail, const Lanes* head, const Report& report) override {
    if constexpr (Fixed != kAnyRegressors) {
      if (!model_.with_statistics && !has_extremes) return solve_quickly(packs, tail, head, report);
    }
    for_each_design(packs,
                    [&](Index first, Index end) { solve_fully(first, end, tail, head, report); });
  }

 private:
  static constexpr bool kShared = kLanesOf<D> == 1;

  // Calls body(first, end) for each run of packs with one design.
  template <class Body>
  static void for_each_design(Index packs, Body body) {
    if constexpr (kShared) {
      body(0, packs);
    } else {
      for (Index pack = 0; pack < packs; ++pack) body(pack, pack + 1);
    }
  }

  D* design(Lanes* state, Index pack) const {
    return reinterpret_cast<D*>(state + pack * pack_stride_);
  }
  const D* design(const Lanes* state, Index pack) const {
    return reinterpret_cast<const D*>(state + pack * pack_stride_);
  }
  template <class Pointer>
  Pointer response(Pointer state, Index pack) const {
    return state + design_packs_ + pack * pack_stride_;
  }

  // A new one where that can stay in registers, and else the member, which has its memory already.
  template <class Scratch>
  decltype(auto) scratch(Scratch& member) const {
    if constexpr (Fixed == kAnyRegressors) {
      return (member);
    } else {
      return Scratch(at_);
    }
  }

  // As a row that is out of range does.
  void spoil(Lanes* state, Index first, Index end, const D& spoilage) const {
    for (Index pack = first; pack < end; ++pack) {
      Lanes& sum = response(state, pack)[at_.z(0)];
      sum = select(is_nan(spoilage), Lanes(kNaN), sum);
    }
  }

  void count_relevance(const D* from, D* to, MaskOf<D> usable, LanesRef relevance,
                       LanesRef age) const {
    const D added = only(usable, narrow<D>(relevance));
    to[at_.relevance()] = from[at_.relevance()] + added;
    to[at_.relevance_squares()] = fma(added, added, from[at_.relevance_squares()]);
    to[at_.idle()] = min(from[at_.idle()], select(usable, narrow<D>(age), D(kInfinity)));
  }

  [[gnu::flatten, gnu::noinline]] void solve_quickly(Index packs, const Lanes* tail,
                                                     const Lanes* head, const Report& report) {
    const RowWriter writer(report);
    const Model model = model_;
    const Index stride = pack_stride_, design_packs = design_packs_;
    for_each_design(packs, [&](Index first, Index end) {
      QuickFit<Fixed, D> fit(at_);
      if (!fit.prepare(model, design(tail + first * stride, 0), design(head + first * stride, 0)))
          [[unlikely]] {
        return solve_fully(first, end, tail, head, report);
      }
      for (Index pack = first; pack < end; ++pack) {
        const Index response = design_packs + pack * stride;
        fit.finish(tail + response, head + response, writer, pack);
      }
    });
  }

  [[gnu::flatten, gnu::noinline]] void solve_fully(Index first, Index end, const Lanes* tail,
                                                   const Lanes* head, const Report& report) {
    full_.prepare(design(tail, first), design(head, first), report, first, has_extremes);
    for (Index pack = first; pack < end; ++pack) {
      full_.finish(response(tail, pack), response(head, pack), report, pack);
    }
  }

  Model model_;
  Layout<Fixed> at_;
  Index design_packs_, pack_stride_;
  RowAdder<Fixed, D> adder_;
  MergedDesign<Fixed, D> merged_;
  MergedResponse<Fixed> merged_y_;
  FullFit<Fixed, D> full_;
};

// Beyond this, unrolling costs more build time than it saves run time.
inline constexpr int kMostFixedRegressors = 6;

template <class D, int Fixed = kMostFixedRegressors>
std::unique_ptr<Kernel> make_kernel(const Model& model) {
  if constexpr (Fixed != kAnyRegressors) {
    if (model.regressors != Fixed) return make_kernel<D, Fixed - 1>(model);
  }
  return std::make_unique<TileKernel<Fixed, D>>(model);
}

}  // namespace lw
