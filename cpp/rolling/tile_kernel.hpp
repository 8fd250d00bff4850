// The one implementation of Kernel: general for D = Lanes, shared for D = double.
#pragma once

#include "rolling/window_fit.hpp"
#include "support/buffer.hpp"

namespace lw {

// A `Lean` kernel serves the default call on a smaller factor; see Layout. For what is rare it
// widens its factors, and asks the whole kernel.
template <int Fixed, class D, bool Lean = false>
class TileKernel final : public Kernel {
 public:
  explicit TileKernel(const Model& model)
      : model_(model),
        at_{model.regressors},
        design_packs_(packs_for(at_.design_size(model.has_relevance()) * kLanesOf<D>)),
        pack_stride_(at_.response_size(model.with_sse) + (kShared ? 0 : design_packs_)),
        adder_(at_),
        merged_(at_),
        merged_y_(at_),
        whole_(model) {}

  Index state_size(Index packs) const override {
    return packs * pack_stride() + (kShared ? design_packs() : 0);
  }

  void clear(Index packs, Lanes* state) const override {
    std::fill_n(state, state_size(packs), Lanes(0.0));
    if (!has_relevance()) return;
    for_each_design(packs, [&](Index pack, Index) { design(state, pack)[at_.idle()] = kInfinity; });
  }

  [[gnu::noinline]] void add(Index packs, const Rows& rows, Index count, const Relevance* relevance,
                             const Lanes* from, Lanes* to, Index to_step) override {
    if (!has_extremes) [[likely]] {
      if constexpr (kShared && Fixed != kAnyRegressors) {
        if (to_step == 0 && count > 1) return replay_rows(packs, rows, count, relevance, from, to);
      }
      return add_rows<false>(packs, rows, count, relevance, from, to, to_step);
    }
    if constexpr (Lean) {
      add_widened(packs, rows, count, from, to, to_step);
    } else {
      add_rows<true>(packs, rows, count, relevance, from, to, to_step);
    }
  }

  void age(Index packs, LanesRef ticks, LanesRef decay, const Lanes* from,
           Lanes* to) const override {
    if constexpr (!Lean) {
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
        aged[at_.relevant_count()] = young[at_.relevant_count()];
        aged[at_.idle()] = young[at_.idle()] + narrow<D>(ticks);
        for (Index pack = first; pack < end; ++pack) {
          response(to, pack)[at_.kResponseOrigin] = response(from, pack)[at_.kResponseOrigin];
          for (int i = at_.z(0); i < response_size; ++i) {
            response(to, pack)[i] = response(from, pack)[i] * decay;
          }
        }
      });
    }
  }

  [[gnu::flatten, gnu::noinline]] void fold(Index packs, const Lanes* one, const Lanes* other,
                                            Lanes* to) override {
    if constexpr (Lean) {
      if (has_extremes) [[unlikely]]
        return fold_widened(packs, one, other, to);
    }
    const bool with_sse = keeps_sse();
    auto&& merged = scratch(merged_);
    auto&& y = scratch(merged_y_);
    for_each_design(packs, [&](Index first, Index end) {
      const D *const a = design(one, first), *const b = design(other, first);
      D* const both = design(to, first);
      merged.merge(a, b);
      merged.store(a, b, both);
      if (has_relevance()) {
        for (const int sum : {at_.relevance(), at_.relevance_squares(), at_.relevant_count()})
          both[sum] = a[sum] + b[sum];
        both[at_.idle()] = min(a[at_.idle()], b[at_.idle()]);
      }
      for (Index pack = first; pack < end; ++pack) {
        merged.merge(response(one, pack), response(other, pack), with_sse, y);
        merged.store(a, b, response(one, pack), response(other, pack), y, with_sse,
                     response(to, pack));
      }
      if (!Lean && has_extremes) [[unlikely]]
        spoil(to, first, end, merged.spoilage_of(b));
    });
  }

  void solve(Index packs, const Windows& windows, const Report& report) override {
    if constexpr (Fixed != kAnyRegressors) {
      if ((!model_.with_statistics || model_.centres_r2) && !model_.is_restricted && !has_extremes)
        return solve_quickly(packs, windows, report);
    }
    for (Index i = 0; i < windows.count; ++i) {
      const auto solve_window = [&](const Report& own) {
        for_each_design(packs, [&](Index first, Index end) {
          solve_fully(first, end, windows.tail_of(i), windows.head_of(i), windows.has_tail, own);
        });
      };
      i == 0 ? solve_window(report) : solve_window(windows.report_of(i, report));
    }
  }

  // One design's packs of a window, at any rank and with any statistic.
  [[gnu::flatten, gnu::noinline]] void solve_fully(Index first, Index end, const Lanes* tail,
                                                   const Lanes* head, bool has_tail,
                                                   const Report& report) {
    if constexpr (Lean) {
      Lanes* const wide = widened(end, 2);
      const Index size = whole_.state_size(end);
      convert(at_, Wide{}, first, end, tail, wide);
      convert(at_, Wide{}, first, end, head, wide + size);
      whole_.solve_fully(first, end, wide, wide + size, has_tail, report);
    } else {
      const Index own = kShared ? 0 : first;
      whole_.prepare(design(tail, own), design(head, own), has_tail, report, first, has_extremes);
      for (Index pack = first; pack < end; ++pack) {
        whole_.finish(response(tail, pack), response(head, pack), report, pack);
      }
      whole_.conclude(report, first);
    }
  }

 private:
  static constexpr bool kShared = kLanesOf<D> == 1;
  static_assert(!Lean || (!kShared && Fixed != kAnyRegressors));
  static constexpr Index kRowsAhead = kShared ? 2 : 8;
  using Wide = Layout<Fixed>;
  using Adder = RowAdder<Fixed, D, Lean>;

  bool has_relevance() const { return !Lean && model_.has_relevance(); }
  bool keeps_sse() const { return !Lean && model_.with_sse; }
  Index design_packs() const { return Lean ? at_.design_size(false) : design_packs_; }
  Index pack_stride() const {
    return Lean ? design_packs() + at_.response_size(false) : pack_stride_;
  }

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
    return reinterpret_cast<D*>(state + pack * pack_stride());
  }
  const D* design(const Lanes* state, Index pack) const {
    return reinterpret_cast<const D*>(state + pack * pack_stride());
  }
  template <class Pointer>
  Pointer response(Pointer state, Index pack) const {
    return state + design_packs() + pack * pack_stride();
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

  void count_relevance(const D* from, D* to, MaskOf<D> usable, const Relevance& relevance) const {
    const D added = only(usable, narrow<D>(relevance.factor));
    to[at_.relevance()] = from[at_.relevance()] + added;
    to[at_.relevance_squares()] = fma(added, added, from[at_.relevance_squares()]);
    to[at_.idle()] = min(from[at_.idle()], select(usable, narrow<D>(relevance.age), D(kInfinity)));
    to[at_.relevant_count()] = from[at_.relevant_count()] + only(added > 0.0, D(1.0));
  }

  // Adds the design of a row, and returns its weight.
  D add_design(Adder& adder, const Row& row, Index pack, const Relevance* relevance, bool intercept,
               const D* before, D* after) const {
    const Lanes* x = row.design + pack * row.design_stride;
    D weight = narrow<D>(x[0]);
    MaskOf<D> usable = weight > 0.0;
    if constexpr (!kShared) {
      usable = usable && row.y[pack] == row.y[pack];
      weight = only(usable, weight);
    }
    if (relevance) {
      weight *= narrow<D>(relevance->factor);
      count_relevance(before, after, usable, *relevance);
    }
    adder.add_design(before, after, x, usable, weight, intercept);
    return weight;
  }

  template <bool Careful>
  [[gnu::flatten, gnu::noinline]] void add_rows(Index packs, const Rows& given, Index count,
                                                const Relevance* relevance, const Lanes* from,
                                                Lanes* to, Index to_step) {
    // Locals, which the compiler knows that no store can change.
    const Rows rows = given;
    const bool intercept = Lean || model_.intercept;
    const bool with_relevance = has_relevance(), with_sse = keeps_sse();
    const Index stride = pack_stride(), response_at = design_packs();
    auto&& adder = scratch(adder_);
    for (Index i = 0; i < count; ++i, from = to, to += to_step) {
      const Row row = rows[i];
      for_each_design(packs, [&](Index first, Index end) {
        // The rows have left the nearer caches, and the hardware does not see these steps.
        for (int j = 0; Fixed == kAnyRegressors && j < at_.columns(); ++j)
          __builtin_prefetch(row.design + first * row.design_stride + j + 2 * rows.design_step);
        const D weight =
            add_design(adder, row, first, with_relevance ? relevance + i : nullptr, intercept,
                       design(from + first * stride, 0), design(to + first * stride, 0));
        for (Index pack = first; pack < end; ++pack) {
          const Index response = response_at + pack * stride;
          __builtin_prefetch(row.y + pack + kRowsAhead * rows.y_step);
          adder.add_response(from + response, to + response, row.y[pack], with_sse);
        }
        if constexpr (Careful) spoil(to, first, end, adder.spoilage_of(weight));
      });
    }
  }

  // Where only the last state is kept, a response stays in registers while it replays many rows.
  [[gnu::flatten, gnu::noinline]] void replay_rows(Index packs, const Rows& given, Index count,
                                                   const Relevance* relevance, const Lanes* from,
                                                   Lanes* to) const {
    constexpr Index kRowsAtOnce = 32;
    const bool with_relevance = has_relevance(), with_sse = keeps_sse();
    Adder adders[kRowsAtOnce];
    for (Index done = 0; done < count; done += kRowsAtOnce, from = to) {
      const Rows rows = given.from(done);
      const Index run = std::min(kRowsAtOnce, count - done);
      for (Index i = 0; i < run; ++i) {
        add_design(adders[i], rows[i], 0, with_relevance ? relevance + done + i : nullptr,
                   model_.intercept, design(i == 0 ? from : to, 0), design(to, 0));
      }
      for (Index pack = 0; pack < packs; ++pack) {
        Lanes own[Fixed + 3];  // the origin, z and the SSE
        for (int j = 0; j < Fixed + 3; ++j)
          own[j] = j < at_.response_size(with_sse) ? response(from, pack)[j] : Lanes(0.0);
        for (Index i = 0; i < run; ++i) {
          __builtin_prefetch(rows[i].y + pack + 2);
          adders[i].add_response(own, own, rows[i].y[pack], with_sse);
        }
        for (int j = 0; j < Fixed + 3; ++j) {
          if (j < at_.response_size(with_sse)) response(to, pack)[j] = own[j];
        }
      }
    }
  }

  [[gnu::flatten, gnu::noinline]] void solve_quickly(Index packs, const Windows& given,
                                                     const Report& report) {
    const Windows windows = given;
    RowWriter writer(report);
    const D tolerance = rank_tolerance(double(windows.most_rows));
    const WindowRule rule(model_);
    const bool centres_r2 = !Lean && model_.centres_r2;
    const Index stride = pack_stride(), response_at = design_packs();
    for (Index i = 0; i < windows.count; ++i, writer.advance(windows.offset_step)) {
      const Lanes *const tail = windows.tail_of(i), *const head = windows.head_of(i);
      for_each_design(packs, [&](Index first, Index end) {
        QuickFit<Fixed, D, Lean> fit(at_);
        if (!fit.prepare(rule, tolerance, design(tail + first * stride, 0),
                         design(head + first * stride, 0))) [[unlikely]] {
          return solve_fully(first, end, tail, head, true, given.report_of(i, report));
        }
        for (Index pack = first; pack < end; ++pack) {
          const Index response = response_at + pack * stride;
          if (!fit.finish(tail + response, head + response, writer, pack, centres_r2)) [[unlikely]]
            solve_fully(pack, pack + 1, tail, head, true, given.report_of(i, report));
        }
      });
    }
  }

  // Room for some of the whole kernel's states, and readies it.
  Lanes* widened(Index packs, Index states) {
    whole_.has_extremes = has_extremes;
    return widened_.reserve(states * whole_.state_size(packs));
  }

  template <class From, class To>
  static void convert(From source, To target, Index first, Index end, const Lanes* from,
                      Lanes* to) {
    const int source_design = source.design_size(false), target_design = target.design_size(false);
    const int response = source.response_size(false);
    for (Index pack = first; pack < end; ++pack) {
      const Lanes* const given = from + pack * (source_design + response);
      Lanes* const made = to + pack * (target_design + response);
      copy_design(source, given, target, made);
      std::copy_n(given + source_design, response, made + target_design);
    }
  }

  [[gnu::noinline]] void add_widened(Index packs, const Rows& rows, Index count, const Lanes* from,
                                     Lanes* to, Index to_step) {
    Lanes* const wide = widened(packs, 1);
    convert(at_, Wide{}, 0, packs, from, wide);
    for (Index i = 0; i < count; ++i) {
      whole_.add(packs, {rows[i]}, 1, nullptr, wide, wide, 0);
      convert(Wide{}, at_, 0, packs, wide, to + i * to_step);
    }
  }

  [[gnu::noinline]] void fold_widened(Index packs, const Lanes* one, const Lanes* other,
                                      Lanes* to) {
    Lanes* const wide = widened(packs, 3);
    const Index size = whole_.state_size(packs);
    convert(at_, Wide{}, 0, packs, one, wide);
    convert(at_, Wide{}, 0, packs, other, wide + size);
    whole_.fold(packs, wide, wide + size, wide + 2 * size);
    convert(Wide{}, at_, 0, packs, wide + 2 * size, to);
  }

  Model model_;
  Layout<Fixed, Lean> at_;
  Index design_packs_, pack_stride_;
  Adder adder_;
  MergedDesign<Fixed, D, Lean> merged_;
  MergedResponse<Fixed> merged_y_;
  std::conditional_t<Lean, TileKernel<Fixed, D>, FullFit<Fixed, D>> whole_;
  Buffer widened_;
};

template <class D, int Fixed = kMostFixedRegressors>
std::unique_ptr<Kernel> make_kernel(const Model& model) {
  if constexpr (Fixed != kAnyRegressors) {
    if (model.regressors != Fixed) return make_kernel<D, Fixed - 1>(model);
    // A shared design costs too little for this to matter.
    if constexpr (kLanesOf<D> > 1) {
      if (model.is_plain()) return std::make_unique<TileKernel<Fixed, D, true>>(model);
    }
  }
  return std::make_unique<TileKernel<Fixed, D>>(model);
}

}  // namespace lw
