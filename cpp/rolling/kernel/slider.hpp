// The kernel's fast path, for a run of rows or a Strip of windows. It takes a few packs at a time
// down all rows of a run, so that their factors stay in registers, and the tails of their windows
// in cache.
#pragma once

#include "base/paths.hpp"
#include "rolling/kernel/held_factors.hpp"

namespace lw {

// For rows without extreme values, and runs of at most Kernel::strip_rows(). A shared design goes
// down the rows first, as a group of no packs, and leaves its rotations for the packs to replay.
template <int Fixed, class D, Form kForm>
class Slider {
 public:
  // The model must outlast it.
  Slider(const Model& model, Places<D> places) : model_(model), rule_(model), places_(places) {}

  // As Kernel::add. Without `relevance`, a model that decays ages the state before each row.
  void add(Packs packs, const Rows& rows, Index count, const Relevance* relevance,
           const Lanes* from, Lanes* to, Index step) {
    note_path<"runs of rows in registers">();
    for_each_group(packs, packs.end, [&]<int Count>(Index pack) {
      add_to_group<Count>(pack, rows, count, relevance, from, to, step);
      return true;
    });
  }

  // As Kernel::slide, but it stops at the first group with a window whose rank is in doubt. Returns
  // its first pack, or else the end. From there on, the head is as it was.
  Index slide(Packs packs, const Strip& strip, Lanes* head, const Report& report) {
    if (rule_.is_restricted) {
      note_path<"restrictions in strips">();
      restrictions_.reserve(kKept);  // so that none is ever moved
      while (std::ssize(restrictions_) < (kShared ? strip.count : 1))
        restrictions_.emplace_back(model_);
    }
    const Index end = for_each_group(packs, report.targets / kLanes, [&]<int Count>(Index pack) {
      // Under restrictions, the merge is too small a part to be worth more code.
      if constexpr (kForm != Form::kLeanRestricted) {
        if (!strip.has_tail()) {
          note_path<"strips without tails">();
          return slide_group<Count, false>(pack, strip, head, report);
        }
      }
      return slide_group<Count, true>(pack, strip, head, report);
    });
    if (end > packs.first) note_path<"strips">();
    if constexpr (kIsLean) note_path<"lean factors">();
    if constexpr (kForm == Form::kWithRelevance) note_path<"decay in strips">();
    return end;
  }

 private:
  static constexpr bool kShared = kLanesOf<D> == 1;
  static constexpr bool kIsLean = is_lean(kForm);
  static constexpr Layout<Fixed, kIsLean> at{};
  static constexpr Index kKept = kShared ? kLowStrip : 1;
  // As many packs as the registers hold. They share the loads of a row, and fill each other's
  // waits.
  static constexpr int kMostPacks = kPacksInRegisters / (kShared ? 2 * Fixed + 2 : 12 * Fixed);
  static constexpr int kGroup = kShared && kMostPacks >= 4 ? 4 : kShared || kMostPacks >= 2 ? 2 : 1;
  static constexpr Places<D> kTailPlaces{at.design_size(may_have_relevance(kForm)),
                                         at.response_size(!kIsLean)};
  template <int Count>
  static constexpr Index kTailSize = kTailPlaces.state_size(Count);
  using Adder = RowAdder<Fixed, D, kIsLean>;
  using Fit = QuickFit<Fixed, D, kIsLean>;
  template <int Count>
  using Group = HeldFactors<Fixed, D, kForm, Count>;

  // Stops where `body` returns false. A group of several has only packs before `full_end`.
  static Index for_each_group(Packs packs, Index full_end, auto body) {
    Index pack = packs.first;
    if constexpr (kShared) {
      if (!body.template operator()<0>(pack)) return pack;
    }
    for (; kGroup > 1 && pack + kGroup <= std::min(packs.end, full_end); pack += kGroup) {
      if (!body.template operator()<kGroup>(pack)) return pack;
    }
    while (pack < packs.end && body.template operator()<1>(pack)) ++pack;
    return pack;
  }

  template <int Count>
  [[gnu::flatten, gnu::noinline]] void add_to_group(Index pack, const Rows& given, Index count,
                                                    const Relevance* relevance, const Lanes* from,
                                                    Lanes* to, Index step) {
    // Locals, which the compiler knows that no store can change.
    const Rows rows = given;
    const WindowRule rule = rule_.in_form(kForm);
    Group<Count> group(from, pack, places_, rule);
    if (rule.has_relevance && !relevance) {
      for (Index i = 0; i < count; ++i)
        group.add_later(pack, rows[i], rule.for_later_rows(), tail_adders_[i * kShared]);
      return group.store(to, pack, places_, rule);
    }
    for (Index i = 0; i < count; ++i) {
      group.add(pack, rows[i], rule.has_relevance ? relevance + i : nullptr, rule,
                tail_adders_[i * kShared]);
      if (step != 0 || i + 1 == count) group.store(to + i * step, pack, places_, rule);
    }
  }

  // Leaves tail number i in the i-th state of `tails`, which has only this group.
  template <int Count>
  [[gnu::flatten, gnu::noinline]] void find_tails(Index pack, const Strip& strip, Lanes* tails) {
    const Rows rows = strip.leaving;
    const Relevance* const relevance = strip.leaving_relevance;
    const WindowRule rule = rule_.in_form(kForm);
    const Index depth = strip.depth;
    Group<Count> group(strip.tail, pack, places_, rule);
    for (Index i = 0; i < depth; ++i) {
      group.add(pack, rows[i], rule.has_relevance ? relevance + i : nullptr, rule,
                tail_adders_[i * kShared]);
      group.copy_to(tails + (depth - 1 - i) * kTailSize<Count>, 0, kTailPlaces, rule);
    }
  }

  template <int Count, bool HasTail>
  [[gnu::flatten, gnu::noinline]] bool slide_group(Index pack, const Strip& strip, Lanes* head,
                                                   const Report& report) {
    const Lanes* tails = strip.tail + (Count > 0) * pack * places_.stride;
    Places<D> places = places_;
    Index tail_step = strip.tail_step;
    if (HasTail && strip.depth > 0) {
      find_tails<Count>(pack, strip, tails_.reserve(strip.depth * kTailSize<kGroup>));
      tails = tails_.data(), places = kTailPlaces, tail_step = kTailSize<Count>;
    }

    const Rows rows = strip.entering, last = report.last;
    const WindowRule rule = rule_.in_form(kForm).for_later_rows();
    const D tolerance = model_.precision.loosest(rank_tolerance(double(strip.most_rows)));
    const Index count = strip.count, offset_step = strip.offset_step;
    const Index* const tail_places = strip.places;
    const Relevance* const tail_relevance = strip.tail_relevance;
    RowWriter writer(report, pack);
    if (Count > 1) writer.assume_full_pack();
    Group<Count> group(head, pack, places_, rule);
    const bool notes_sizes = kStripsCheckY && !kShared && report.y_sizes;
    Sizes sizes = notes_sizes ? *report.y_sizes : Sizes();
    const Lanes* tail = tails;
    for (Index i = 0; i < count; ++i, tail += tail_step) {
      if (HasTail && tail_places) [[unlikely]]
        tail = tails + tail_places[i] * tail_step;
      group.add_later(pack, rows[i], rule, head_adders_[i * kShared]);
      const Relevance* const ageing = HasTail && rule.has_relevance ? tail_relevance + i : nullptr;
      bool is_clear = true;
      repeat<Group<Count>::kSize>([&](int p) {
        Fit local_fit;
        Fit& fit = kShared ? fits_[i] : local_fit;
        if constexpr (Group<Count>::kHasDesigns) {
          D aged[Group<Count>::kDesignSize];
          const D* const design =
              HasTail ? group.aged_design(rule, ageing, places.design(tail, p), aged) : nullptr;
          auto* const restriction = rule.is_restricted ? &restrictions_[i * kShared] : nullptr;
          is_clear &= fit.template prepare<HasTail>(rule, tolerance, design, group.designs[p],
                                                    writer.outputs, restriction);
        }
        if constexpr (Count > 0) {
          if (notes_sizes) sizes.add(rows[i].y_of(pack + p));
          Lanes aged[Group<Count>::kResponseSize];
          const Lanes* const response =
              HasTail ? group.aged_response(rule, ageing, places.response(tail, p), aged) : nullptr;
          RowWriter put = writer;
          put.advance(p * kLanes);
          fit.template finish<HasTail>(rule, response, group.responses[p], last[i], report.later, i,
                                       pack + p, put);
        }
      });
      if (!is_clear) [[unlikely]]
        return false;
      writer.advance(offset_step);
    }
    group.store(head, pack, places_, rule);
    if (notes_sizes) *report.y_sizes = sizes;
    return true;
  }

  const Model& model_;
  WindowRule rule_;
  Places<D> places_;
  Adder tail_adders_[kKept], head_adders_[kKept];
  Fit fits_[kKept];
  std::vector<QuickRestriction<Fixed, D>> restrictions_;  // one for each of those fits
  Buffer tails_;
};

}  // namespace lw
