#pragma once

#include "base/buffer.hpp"
#include "rolling/factor/kernel.hpp"

namespace lw {

// A kernel's operations on the states of one tile. It keeps track of extreme rows and of decay.
class TileFactors {
 public:
  // Under decay a state starts with its *span*: the relevance of a row just before all of its own.
  enum { kSpanAge, kSpanFactor, kDecayHeader };
  static Relevance span(const Lanes* state) { return {state[kSpanFactor], state[kSpanAge]}; }

  TileFactors() = default;
  TileFactors(Kernel& kernel, const Model& model, Index count)
      : kernel(&kernel),
        packs{0, count},
        header(model.decays() && !model.window_weights ? kDecayHeader : 0),
        size(header + kernel.state_size(count)) {}

  Lanes* cleared(Lanes* state) const {
    if (header) set_span(Relevance::of_newest_row(), state);
    kernel->clear(packs, state + header);
    return state;
  }

  // Notes whether any value is extreme. Every row must pass through this on its way to the kernel.
  const Rows& noticed(const Rows& rows) {
    packs.has_extremes |= rows.first.is_extreme;
    return rows;
  }

  // Adds rows that are later than the state's. Under decay `from` must be `to`.
  void add_later(const Rows& rows, Index count, const Lanes* from, Lanes* to) {
    noticed(rows);
    if (!header) return kernel->add(packs, rows, count, nullptr, from, to, 0);
    assert(from == to);
    lengthen_span(rows, count, to, [](Index, const Relevance&) {});
    kernel->age_and_add(packs, rows, count, to + header);
  }

  // Under decay, for rows that are later than the state's. Calls visit(i, the span with row i).
  static void lengthen_span(const Rows& rows, Index count, Lanes* state, auto visit) {
    Relevance longer = span(state);
    for (Index i = 0; i < count; ++i) {
      longer = longer.older_by(*rows[i].decay);
      visit(i, longer);
    }
    set_span(longer, state);
  }

  // Adds earlier rows, newest first, and leaves the states `to_step` apart. Their weights are those
  // of the moment of the state's newest row.
  void add_earlier(const Rows& rows, Index count, const Lanes* from, Lanes* to, Index to_step) {
    const Rows backwards = noticed(rows).backwards_from(count - 1);
    if (!header) return kernel->add(packs, backwards, count, nullptr, from, to, to_step);
    for (Index done = 0; done < count; done += kLowStrip) {
      const Index run = std::min(kLowStrip, count - done);
      Relevance relevance[kLowStrip + 1];
      find_relevance(backwards.from(done), run, from, relevance);
      kernel->add(packs, backwards.from(done), run, relevance, from + header, to + header, to_step);
      for (Index i = 1; i <= run; ++i, to += to_step) {
        set_span(relevance[i], to);
        from = to;
      }
    }
  }

  // Under decay: that of each of some rows before the state's, newest first, and of one more.
  static void find_relevance(const Rows& backwards, Index count, const Lanes* state,
                             Relevance* found) {
    Relevance relevance = found[0] = span(state);
    for (Index i = 0; i < count; ++i)
      found[i + 1] = relevance = relevance.older_by(*backwards[i].decay);
  }

  // The state as it stands after the rows of a later one. It may use `to`.
  const Lanes* aged(const Lanes* state, const Lanes* later, Lanes* to) const {
    if (!header) return state;
    kernel->age(packs, span(later), state + header, to + header);
    return to;
  }

  // Of two states of one moment. It leaves the header of `to` as it was.
  void fold(const Lanes* one, const Lanes* other, Lanes* to) const {
    kernel->fold(packs, one + header, other + header, to + header);
  }

  // Gives a state the rows of a later one too, and leaves a copy of the result in `both`.
  void extend(Lanes* state, const Lanes* later, Lanes* both) const {
    fold(aged(state, later, state), later, both);
    if (header) set_span(span(state).older_by(span(later)), both);
    std::copy_n(both, size, state);
  }

  Kernel* kernel = nullptr;
  Packs packs;
  Index header = 0, size = 0;  // of a state, in Lanes

 private:
  static void set_span(const Relevance& span, Lanes* state) {
    state[kSpanAge] = span.age;
    state[kSpanFactor] = span.factor;
  }
};

}  // namespace lw
