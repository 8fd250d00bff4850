#include "rolling/factor/kernel.hpp"

namespace lw {

void Kernel::age_and_add(Packs packs, const Rows& rows, Index count, Lanes* state) {
  const Relevance newest = Relevance::of_newest_row();
  for (Index i = 0; i < count; ++i) {
    age(packs, *rows[i].decay, state, state);
    add(packs, rows.from(i), 1, &newest, state, state, 0);
  }
}

void Kernel::slide(Packs packs, const Strip& strip, Lanes* head, const Report& first) {
  const Lanes* tails = strip.tail;
  Index step = strip.tail_step;
  if (strip.depth > 0) {
    // These packs alone have room, so the states overlap where the others would lie.
    step = state_size(packs.end - packs.first);
    Lanes* const found = tails_.reserve(strip.depth * step + state_size(packs.end));
    add(packs, strip.leaving, strip.depth, strip.leaving_relevance, tails,
        found + (strip.depth - 1) * step, -step);
    tails = found;
  }
  Report report = first;
  for (Index i = 0; i < strip.count; ++i) {
    for (Index pack = packs.first; report.y_sizes && pack < packs.end; ++pack)
      report.y_sizes->add(strip.entering[i].y_of(pack));
    if (strip.decays) {
      age_and_add(packs, strip.entering.from(i), 1, head);
    } else {
      add(packs, strip.entering.from(i), 1, nullptr, head, head, 0);
    }
    const Lanes* tail = tails + strip.place(i) * step;
    if (strip.tail_relevance) {
      age(packs, strip.tail_relevance[i], tail, aged_.reserve(state_size(packs.end)));
      tail = aged_.data();
    }
    report.last = first.last.from(i);
    report.later = first.later.of_window(i);
    solve(packs, {tail, head, strip.most_rows}, report);
    report.offset += strip.offset_step;
  }
}

}  // namespace lw
