// The one implementation of Kernel: general for D = Lanes, shared for D = double.
#pragma once

#include <variant>

#include "base/paths.hpp"
#include "rolling/kernel/kernels.hpp"
#include "rolling/kernel/slider.hpp"
#include "rolling/solve/full_fit.hpp"

namespace lw {

template <int Fixed, class D>
class TileKernel final : public Kernel {
 public:
  TileKernel(const Model& model, const KernelPlan& plan)
      : model_(model),
        plan_(plan),
        at_{model.regressors},
        places_(at_.design_size(model.has_relevance()), at_.response_size(model.with_sse)),
        adder_(at_),
        merged_(at_),
        merged_y_(at_),
        full_fit_(model),
        slider_(make_slider()) {}

  Index state_size(Index packs) const override { return places_.state_size(packs); }
  Index strip_rows() const override { return kShared ? kLowStrip : kHighStrip; }

  void clear(Packs packs, Lanes* state) const override {
    assert(packs.first == 0);
    std::fill_n(state, state_size(packs.end), Lanes(0.0));
    if (!model_.has_relevance()) return;
    for_each_design(packs, [&](Index pack, Index) { design(state, pack)[at_.idle()] = kInfinity; });
  }

  [[gnu::noinline]] void add(Packs packs, const Rows& rows, Index count, const Relevance* relevance,
                             const Lanes* from, Lanes* to, Index to_step) override {
    assert(packs.has_extremes || !rows.first.is_extreme);
    assert(relevance || !model_.has_relevance());
    if constexpr (!kShared) {
      if (packs.has_extremes)
        return add_rows<true>(packs, rows, count, relevance, from, to, to_step);
    }
    if constexpr (!kIsUnrolled && !kShared) {
      if (count > 1 && !relevance && to_step == 0) return add_pairs(packs, rows, count, from, to);
    }
    if (!kIsUnrolled || count == 1)
      return add_rows<false>(packs, rows, count, relevance, from, to, to_step);
    add_runs(packs, rows, count, relevance, from, to, to_step);
  }

  [[gnu::flatten]] void age(Packs packs, const Relevance& step, const Lanes* from,
                            Lanes* to) const override {
    for_each_design(packs, [&](Index first, Index end) {
      age_design(at_, step, design(from, first), design(to, first));
      for (Index pack = first; pack < end; ++pack)
        age_response(at_, step, model_.with_sse, response(from, pack), response(to, pack));
    });
  }

  void age_and_add(Packs packs, const Rows& rows, Index count, Lanes* state) override {
    if (!kIsUnrolled || packs.has_extremes || count == 1)
      return Kernel::age_and_add(packs, rows, count, state);
    add_runs(packs, rows, count, nullptr, state, state, 0);
  }

  [[gnu::flatten, gnu::noinline]] void fold(Packs packs, const Lanes* one, const Lanes* other,
                                            Lanes* to) override {
    assert(to != one && to != other);
    const bool with_sse = model_.with_sse;
    auto&& merged = scratch(merged_);
    auto&& y = scratch(merged_y_);
    for_each_design(packs, [&](Index first, Index end) {
      const D *const a = design(one, first), *const b = design(other, first);
      D* const both = design(to, first);
      merged.merge(a, b);
      merged.store(a, b, both);
      if (model_.has_relevance()) {
        for (const int sum : {at_.relevance(), at_.relevance_squares(), at_.relevant_count()})
          both[sum] = a[sum] + b[sum];
        both[at_.idle()] = min(a[at_.idle()], b[at_.idle()]);
      }
      for (Index pack = first; pack < end; ++pack) {
        merged.merge(response(one, pack), response(other, pack), with_sse, y);
        merged.store(a, b, response(one, pack), response(other, pack), y, with_sse,
                     response(to, pack));
      }
      if (!kShared && packs.has_extremes) [[unlikely]]
        mark_underflow(to, first, merged.underflow_of(b));
    });
  }

  void solve(Packs packs, const Window& window, const Report& report) override {
    if constexpr (kIsUnrolled) {
      // A Forecaster reports nothing but its many later rows.
      const bool is_quick = plan_.is_quick && report.offset != kNowhere && !model_.restrictions;
      if (is_quick && !packs.has_extremes) return solve_quickly(packs, window, report);
    }
    for_each_design(packs, [&](Index first, Index end) {
      full_fit_.solve({first, end, packs.has_extremes}, places_, window, report);
    });
  }

  void slide(Packs packs, const Strip& strip, Lanes* head, const Report& report) override {
    assert(plan_.is_quick && model_.decays() == strip.decays);
    assert(strip.count <= strip_rows() && strip.depth <= strip_rows());
    assert(strip.depth == 0 || strip.depth > strip.place(strip.count - 1));
    while (packs.first < packs.end) {
      if (!packs.has_extremes)
        with_slider([&](auto& slider) { packs.first = slider.slide(packs, strip, head, report); });
      if (packs.first == packs.end) return;
      const Index end = kShared ? packs.end : packs.first + 1;
      Kernel::slide({packs.first, end, packs.has_extremes}, strip, head, report);
      packs.first = end;
    }
  }

 private:
  static constexpr bool kShared = kLanesOf<D> == 1, kIsUnrolled = Fixed != kAnyRegressors;
  static constexpr Index kRowsAhead = kShared ? 2 : 8;

  struct NoSlider {
    NoSlider(const Model&, Places<D>) {}
  };
  // A form that is not built has an empty place.
  template <Form kForm>
  using SliderOf =
      std::conditional_t<kIsUnrolled && is_built(kForm, Fixed), Slider<Fixed, D, kForm>, NoSlider>;
  using AnySlider =
      std::variant<SliderOf<Form::kLean>, SliderOf<Form::kLeanRestricted>,
                   SliderOf<Form::kWithRelevance>, SliderOf<Form::kPlain>, SliderOf<Form::kAny>>;

  // The alternatives are in the order of the forms.
  template <std::size_t kPlace = 0>
  AnySlider make_slider() const {
    if constexpr (kPlace + 1 < std::variant_size_v<AnySlider>) {
      if (std::size_t(plan_.form) != kPlace) return make_slider<kPlace + 1>();
    }
    return AnySlider(std::in_place_index<kPlace>, model_, places_);
  }
  void with_slider(auto use) {
    std::visit(
        [&]<class Chosen>([[maybe_unused]] Chosen& slider) {
          constexpr bool kExists = !std::is_same_v<Chosen, NoSlider>;
          assert(kExists);
          if constexpr (kExists) use(slider);
        },
        slider_);
  }

  // As Slider::add, for any number of rows.
  void add_runs(Packs packs, const Rows& rows, Index count, const Relevance* relevance,
                const Lanes* from, Lanes* to, Index to_step) {
    const Index longest = packs.end - packs.first > 1 ? kLowStrip : strip_rows();
    for (Index done = 0, run; done < count; done += run, from = to + (done - 1) * to_step) {
      run = std::min(longest, count - done);
      with_slider([&](auto& slider) {
        slider.add(packs, rows.from(done), run, relevance ? relevance + done : nullptr, from,
                   to + done * to_step, to_step);
      });
    }
  }

  // Calls body(first, end) for each run of packs with one design.
  static void for_each_design(Packs packs, auto body) {
    if constexpr (kShared) {
      body(packs.first, packs.end);
    } else {
      for (Index pack = packs.first; pack < packs.end; ++pack) body(pack, pack + 1);
    }
  }

  auto design(auto* state, Index pack) const { return places_.design(state, pack); }
  auto response(auto* state, Index pack) const { return places_.response(state, pack); }

  // A new one where that can stay in registers, and else the member, which has its memory already.
  template <class Scratch>
  decltype(auto) scratch(Scratch& member) const {
    if constexpr (kIsUnrolled) {
      return Scratch(at_);
    } else {
      return (member);
    }
  }

  // As a row that is out of range does.
  void mark_underflow(Lanes* state, Index pack, const D& underflow) const {
    Lanes& sum = response(state, pack)[at_.z(0)];
    sum = select(is_nan(underflow), Lanes(kNaN), sum);
  }

  template <bool HasExtremes>
  [[gnu::flatten, gnu::noinline]] void add_rows(Packs packs, const Rows& given, Index count,
                                                const Relevance* relevance, const Lanes* from,
                                                Lanes* to, Index to_step) {
    // Locals, which the compiler knows that no store can change.
    const Rows rows = given;
    const Places<D> places = places_;
    const WindowRule rule(model_);
    auto&& adder = scratch(adder_);
    for (Index i = 0; i < count; ++i, from = to, to += to_step) {
      const Row row = rows[i];
      const D factor = rule.has_relevance ? narrow<D>(relevance[i].factor) : D(1.0);
      for_each_design(packs, [&](Index first, Index end) {
        // The rows have left the nearer caches, and the hardware does not see these steps.
        for (int j = 0; !kIsUnrolled && j < at_.columns(); ++j)
          __builtin_prefetch(row.design_of(first) + j + 2 * rows.design_step);
        const D* const before = places.design(from, first);
        D* const after = places.design(to, first);
        if (rule.has_relevance)
          count_relevance(at_, adder.can_use(row, first), relevance[i], rule.has_window_weights,
                          before, after);
        adder.add_design(before, after, row, first, rule.intercept, factor, OriginMoves::kSeldom);
        for (Index pack = first; pack < end; ++pack) {
          __builtin_prefetch(row.y + pack * kLanes + kRowsAhead * rows.y_step);
          adder.add_response(places.response(from, pack), places.response(to, pack), row.y_of(pack),
                             rule.with_sse);
        }
        if constexpr (HasExtremes) mark_underflow(to, first, adder.underflowed());
      });
    }
  }

  [[gnu::flatten, gnu::noinline]] void add_pairs(Packs packs, const Rows& rows, Index count,
                                                 const Lanes* start, Lanes* to) {
    note_path<"pairs of rows">();
    for (Index pack = packs.first; pack < packs.end; ++pack) {
      const Lanes* from = start;
      for (Index i = 0; i < count; ++i, from = to) {
        const auto is_heavier = [&](Index row) {
          return model_.intercept &&
                 any(rows[row].design_of(pack)[0] > design(from, pack)[at_.kOriginWeight]);
        };
        if (i + 1 == count || is_heavier(i) || is_heavier(i + 1)) {
          add_rows<false>({pack, pack + 1}, rows.from(i), 1, nullptr, from, to, 0);
          continue;
        }
        adder_.add_designs(second_adder_, design(from, pack), design(to, pack), rows.from(i), pack,
                           model_.intercept);
        adder_.add_response(response(from, pack), response(to, pack), rows[i].y_of(pack),
                            model_.with_sse);
        second_adder_.add_response(response(to, pack), response(to, pack), rows[++i].y_of(pack),
                                   model_.with_sse);
      }
    }
  }

  [[gnu::flatten, gnu::noinline]] void solve_quickly(Packs packs, const Window& window,
                                                     const Report& report) {
    const WindowRule rule(model_);
    const D tolerance = model_.precision.loosest(rank_tolerance(double(window.most_rows)));
    const Places<D> places = places_;
    const Lanes *const tail = window.tail, *const head = window.head;
    for_each_design(packs, [&](Index first, Index end) {
      QuickFit<Fixed, D, false> fit;
      if (!fit.template prepare<true>(rule, tolerance, places.design(tail, first),
                                      places.design(head, first), *report.outputs, nullptr))
          [[unlikely]]
        return full_fit_.solve({first, end}, places_, window, report);
      note_path<"quick fits">();
      for (Index pack = first; pack < end; ++pack) {
        fit.template finish<true>(rule, places.response(tail, pack), places.response(head, pack),
                                  report.last.first, report.later, 0, pack,
                                  RowWriter(report, pack));
      }
    });
  }

  Model model_;
  KernelPlan plan_;
  Layout<Fixed> at_;
  Places<D> places_;
  RowAdder<Fixed, D, false> adder_, second_adder_{at_};
  MergedDesign<Fixed, D> merged_;
  MergedResponse<Fixed> merged_y_;
  FullFit<Fixed, D> full_fit_;
  AnySlider slider_;
};

template <class D, int Fixed = kMostUnrolled>
std::unique_ptr<Kernel> make_kernel(const Model& model, const KernelPlan& plan) {
  if constexpr (Fixed != kAnyRegressors) {
    if (!plan.is_unrolled || model.regressors != Fixed)
      return make_kernel<D, Fixed - 1>(model, plan);
    note_path<"unrolled kernels">();
  }
  return std::make_unique<TileKernel<Fixed, D>>(model, plan);
}

}  // namespace lw
