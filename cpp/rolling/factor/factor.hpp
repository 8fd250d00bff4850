// The QR factor of [1 X y] for some rows. Rows are only ever added, so a value leaves no trace in a
// factor that lacks its row.
//
// A factor has a *design* part, for [1 X], and a *response* part, for y. The design finds the
// rotations and the response replays them. The design's type D is Lanes where each lane has its
// own, or double where many lanes share one; the arithmetic, and so every bit, is the same.
#pragma once

#include "linalg/unit_triangle.hpp"
#include "rolling/factor/rows.hpp"

namespace lw {

// Offsets into a factor.
//
// A `Lean` factor has an intercept and weights of 1, and no SSE. Its first pivot is then the count,
// its origin the first row, and nothing needs its last pivot's reciprocal. It neither reads nor
// writes these, and the compiler drops their arithmetic. The rest is the whole factor's, bit for
// bit.
template <int Fixed, bool Lean = false>
struct Layout : Shape<Fixed> {
  constexpr explicit Layout(int any = 0) : Shape<Fixed>{any} {}
  using Shape<Fixed>::regressors, Shape<Fixed>::columns, Shape<Fixed>::pairs, Shape<Fixed>::pair;

  // Design part. Rows are measured from the heaviest of them, the origin, which keeps all the
  // digits of data far from zero and makes a constant regressor exactly zero.
  static constexpr int kCount = 0, kOriginWeight = 1;
  constexpr int origin(int j) const { return j + 1; }
  constexpr int reciprocal(int i) const { return origin(columns()) + i; }
  constexpr int d(int i) const { return reciprocal(columns()) + i; }
  constexpr int g(int i, int j) const { return d(columns()) + pair(i, j); }
  // Only with relevance: the sums of its factors and of their squares, the age of the newest row,
  // and under window weights, the number of rows whose factor is not 0.
  constexpr int relevance() const { return d(columns()) + pairs(); }
  constexpr int relevance_squares() const { return relevance() + 1; }
  constexpr int idle() const { return relevance() + 2; }
  constexpr int relevant_count() const { return relevance() + 3; }
  constexpr int design_size(bool with_relevance) const { return relevance() + 4 * with_relevance; }

  // Response part: z is the last column of g.
  static constexpr int kResponseOrigin = 0;
  constexpr int z(int i) const { return 1 + i; }
  constexpr int sse() const { return z(columns()); }
  constexpr int response_size(bool with_sse) const { return sse() + with_sse; }

  constexpr int count() const { return Lean ? d(0) : kCount; }
  constexpr bool skips(int entry) const {
    return Lean && (entry <= kOriginWeight || entry == reciprocal(regressors()));
  }

  template <class D>
  Pivot<D> pivot(const D* design, int i) const {
    if (skips(reciprocal(i))) return Pivot<D>::of(design[d(i)]);
    return {design[d(i)], design[reciprocal(i)]};
  }
  template <class D>
  void set_pivot(D* design, int i, const Pivot<D>& pivot) const {
    design[d(i)] = pivot.value;
    if (!skips(reciprocal(i))) design[reciprocal(i)] = pivot.reciprocal;
  }
  // Fills in what a lean factor skips.
  template <class D>
  void complete(D* design) const {
    if constexpr (Lean) {
      design[kCount] = design[d(0)];
      design[kOriginWeight] = min(design[kCount], D(1.0));
      design[reciprocal(regressors())] = pivot(design, regressors()).reciprocal;
    }
  }
};

// Where the parts of each pack's factor lie in a state.
template <class D>
struct Places {
  constexpr Places(Index design_entries, Index response_entries)
      : design_size(packs_for(design_entries * kLanesOf<D>)),
        stride(response_entries + (kLanesOf<D> > 1) * design_size) {}

  Index design_size, stride;

  constexpr Index state_size(Index packs) const {
    return packs * stride + (kLanesOf<D> == 1) * design_size;
  }
  template <class Pointer>
  auto design(Pointer* state, Index pack) const {
    using Entry = std::conditional_t<std::is_const_v<Pointer>, const D, D>;
    return reinterpret_cast<Entry*>(state + (kLanesOf<D> == 1 ? 0 : pack * stride));
  }
  auto response(auto* state, Index pack) const { return state + design_size + pack * stride; }
};

// How often a new row is the heaviest, and so becomes the origin. Under decay nearly all are.
enum class OriginMoves { kNever, kSeldom, kOften };

// Adds one row to a factor. `from` and `to` may be the same.
template <int Fixed, class D, bool Lean>
class RowAdder {
 public:
  RowAdder() : RowAdder(Layout<Fixed, Lean>{}) {}
  explicit RowAdder(Layout<Fixed, Lean> at) : at_(at), rotations_(at.columns()) {}

  // Which lanes of a pack can use a row.
  static MaskOf<D> can_use(const Row& row, Index pack) {
    const MaskOf<D> usable = narrow<D>(row.design_of(pack)[0]) > 0.0;
    if constexpr (kLanesOf<D> > 1) return usable && row.y_of(pack) == row.y_of(pack);
    return usable;
  }

  // Multiplies the row's weight by `relevance`.
  void add_design(const D* from, D* to, const Row& row, Index pack, bool intercept,
                  const D& relevance, OriginMoves moves) {
    from = centre(from, to, row, pack, intercept, relevance, moves);
    in_blocks([&]<int Count>(int j) { add_columns<Count, 1>({this}, j, from, to); });
  }

  // The same for two rows that leave the origin where it is, with half of the loads and stores.
  void add_designs(RowAdder& second, const D* from, D* to, const Rows& rows, Index pack,
                   bool intercept) {
    centre(from, to, rows[0], pack, intercept, 1.0, OriginMoves::kNever);
    second.centre(to, to, rows[1], pack, intercept, 1.0, OriginMoves::kNever);
    in_blocks([&]<int Count>(int j) { add_columns<Count, 2>({this, &second}, j, from, to); });
  }

  // Replays the last add_design on a response.
  void add_response(const Lanes* from, Lanes* to, const Lanes& y, bool with_sse) const {
    Lanes origin = from[at_.kResponseOrigin], total = from[at_.z(0)];
    if (moves_origin_) [[unlikely]]
      move_origin(y, origin, total);
    Lanes rest = only(usable_, y - origin);
    to[at_.kResponseOrigin] = origin;
    to[at_.z(0)] = centring_.apply(total, rest);
    for_range<Fixed>(1, at_.columns(),
                     [&](int i) { to[at_.z(i)] = rotations_[i].apply(from[at_.z(i)], rest); });
    if (with_sse) to[at_.sse()] = fma(left_ * rest, rest, from[at_.sse()]);
  }

  // Of the last add_design.
  D underflowed() const {
    D growth = centring_.growth();
    for (int j = 1; j < at_.columns(); ++j) growth *= rotations_[j].growth();
    return underflow(weight_, growth);
  }

 private:
  // The intercept's part. Returns where the other columns now lie.
  const D* centre(const D* from, D* to, const Row& row, Index pack, bool intercept,
                  const D& relevance, OriginMoves moves) {
    x_ = row.design_of(pack);
    usable_ = can_use(row, pack);
    const D weight = weight_ = only(usable_, narrow<D>(x_[0])) * relevance;
    centring_ = {Lean || intercept ? weight : D(0.0), from[at_.reciprocal(0)]};
    heavier_ = centring_.pull > from[Lean ? at_.count() : at_.kOriginWeight];
    moves_origin_ =
        moves == OriginMoves::kOften || (moves == OriginMoves::kSeldom && any(heavier_));
    if constexpr (!Lean) {
      to[at_.kCount] = from[at_.kCount] + only(usable_, D(1.0));
      to[at_.kOriginWeight] = max(centring_.pull, from[at_.kOriginWeight]);
    }

    Pivot<D> pivot = at_.pivot(from, 0);
    earlier_weight_ = pivot.value;
    if constexpr (Lean) {
      // The division does not wait for y.
      const D inverse = 1.0 / (pivot.value + 1.0);
      pivot = {pivot.value + weight, select(usable_, inverse, pivot.reciprocal)};
      left_ = only(usable_, earlier_weight_ * inverse);
    } else {
      left_ = pivot.grow_to(pivot.value + centring_.pull, weight);
    }
    at_.set_pivot(to, 0, pivot);
    if (moves_origin_) [[unlikely]] {
      if (from != to) std::copy(from + at_.d(1), from + at_.relevance(), to + at_.d(1));
      for_range<Fixed>(1, at_.columns(), [&](int j) {
        if (!at_.skips(at_.reciprocal(j))) to[at_.reciprocal(j)] = from[at_.reciprocal(j)];
        move_origin(narrow<D>(x_[j]), to[at_.origin(j)] = from[at_.origin(j)], to[at_.g(0, j)]);
      });
      from = to;
    }
    return from;
  }

  // A column is a chain of multiply-adds. Side by side they wait less, and load a rotation once. An
  // unrolled factor leaves the order to the compiler.
  void in_blocks(auto add) const {
    const int alone = Fixed == kAnyRegressors ? at_.regressors() % 4 : Fixed;
    for_range<Fixed>(1, alone + 1, [&](int j) { add.template operator()<1>(j); });
    if constexpr (Fixed == kAnyRegressors) {
      for (int j = alone + 1; j < at_.columns(); j += 4) add.template operator()<4>(j);
    }
  }

  template <int Count, int Height>
  void add_columns(const std::array<RowAdder*, Height> adders, int j, const D* from, D* to) {
    D rests[Height][Count], weights[Height];
    Rotation<D>*rotations[Height], current[Height];
    int tops[Count];
    const auto for_rows = [](auto body) { for_range<Height>(0, Height, body); };
    // Applies `current` to row i of the columns from the `first` on.
    const auto turn = [&](int i, int first) {
      for_range<Count>(first, Count, [&](int k) {
        D entry = (from + tops[k])[i];
        for_rows([&](int r) { entry = current[r].apply(entry, rests[r][k]); });
        (to + tops[k])[i] = entry;
      });
    };
    for_rows([&](int r) {
      RowAdder& adder = *adders[r];
      weights[r] = adder.left_, rotations[r] = adder.rotations_.data(),
      current[r] = adder.centring_;
      for_range<Count>(0, Count, [&](int k) {
        tops[k] = at_.g(0, j + k);
        rests[r][k] = only(adder.usable_, narrow<D>(adder.x_[j + k]) - from[at_.origin(j + k)]);
        if (r == 0) to[at_.origin(j + k)] = from[at_.origin(j + k)];
      });
    });
    turn(0, 0);
    for_range<Fixed>(1, j, [&](int i) {
      for_rows([&](int r) { current[r] = rotations[r][i]; });
      turn(i, 0);
    });
    for_range<Count>(0, Count, [&](int k) {
      Pivot<D> pivot = at_.pivot(from, j + k);
      for_rows([&](int r) {
        current[r].find(pivot, weights[r], rests[r][k]);
        rotations[r][j + k] = current[r];
      });
      at_.set_pivot(to, j + k, pivot);
      turn(j + k, k + 1);
    });
    for_rows([&](int r) { adders[r]->left_ = weights[r]; });
  }

  // In the lanes whose new row is the heaviest, measures a column and its sum from that row's
  // `value`.
  template <class V>
  void move_origin(const V& value, V& origin, V& total) const {
    total = select(heavier_, fma(earlier_weight_, origin - value, total), total);
    origin = select(heavier_, value, origin);
  }

  Layout<Fixed, Lean> at_;

  PerColumn<Rotation<D>, Fixed> rotations_;
  Rotation<D> centring_;
  const Lanes* x_;
  D weight_, earlier_weight_, left_;  // of the row, of those before, and of the rest of the row
  MaskOf<D> usable_, heavier_;
  bool moves_origin_;
};

}  // namespace lw
