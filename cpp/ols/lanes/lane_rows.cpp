#include "ols/lanes/lane_rows.hpp"

namespace lw::ols {

template <class V>
void LaneRows<V>::copy(std::span<const Seat> seats, const Strided& from, V* to) const {
  if constexpr (kLanesOf<V> > 1) {
    const Sample& sample = seats[0].sample;
    if (is_one_group_ && from.stride[1] == 0) {
      for (Index i = 0; i < rows_; ++i) to[i] = from(sample.row(i));
      return;
    }
    const Index first = seats[0].target;
    const bool are_neighbours =
        std::ssize(seats) == kLanes && seats.back().target == first + kLanes - 1;
    if (is_one_group_ && are_neighbours && from.stride[1] == sizeof(double) && !from.single) {
      for (Index i = 0; i < rows_; ++i) {
        const char* const entries = from.address(sample.row(i), first);
        __builtin_prefetch(entries + 2 * sizeof(Lanes), 0, 2);  // of later targets
        to[i] = Lanes::load(entries);
      }
      return;
    }
  }
  constexpr Index kStep = kLanesOf<V>;
  for (int lane = 0; lane < kLanesOf<V>; ++lane) {
    const auto& [sample, target] = seats[std::min<std::size_t>(lane, seats.size() - 1)];
    double* const entries = &lane_of(to[0], lane);
    const Index begin = sample.begin;
    if (const Index* const order = sample.grouping.order) {
      from.copy_column([=](Index i) { return order[begin + i]; }, sample.count, target, 0, entries,
                       kStep);
    } else {
      from.copy_column([=](Index i) { return begin + i; }, sample.count, target, 0, entries, kStep);
    }
    for (Index i = sample.count; i < rows_; ++i) entries[i * kStep] = kNaN;
  }
}

template <class V>
void LaneRows<V>::load_design(std::span<const Seat> seats) {
  V* const ones = vector(kFirstColumn);
  V* const weights = vector(kGivenWeights);
  if (panel_.weights) copy(seats, panel_.weights, weights);
  std::fill_n(ones, rows_, V(1.0));
  for (int j = 1; j <= panel_.regressors; ++j) {
    V* const column = vector(kFirstColumn + j);
    copy(seats, panel_.x.column(j - 1), column);
    for (Index i = 0; i < rows_; ++i) ones[i] = only(is_finite(column[i]), ones[i]);
  }
  for (Index i = 0; i < rows_; ++i) {
    const MaskOf<V> has_x = ones[i] > 0.0;
    weights[i] = panel_.weights ? only(has_x && weights[i] > 0.0, weights[i]) : ones[i];
    if (!any(!has_x)) continue;
    for (int j = 1; j <= panel_.regressors; ++j) {
      V& entry = vector(kFirstColumn + j)[i];
      entry = only(has_x, entry);
    }
  }
}

// If it `compares`, it returns whether they are as before.
template <class V>
bool LaneRows<V>::find_weights(bool compares) {
  const V *const given = vector(kGivenY), *const given_weights = vector(kGivenWeights);
  V *const y = vector(kY), *const weights = vector(kWeights);
  MaskOf<V> differs{};
  for (Index i = 0, rows = rows_; i < rows; ++i) {
    const V weight = only(is_finite(given[i]), given_weights[i]);
    if (compares) differs = differs || weight != weights[i];
    weights[i] = weight;
    y[i] = only(weight > 0.0, given[i]);
  }
  return compares && !any(differs);
}

template <class V>
void LaneRows<V>::survey() {
  const V* const weights = vector(kWeights);
  V count = 0.0, most = 0.0, least = kInfinity, place = 0.0, row = 0.0;
  for (Index i = 0, rows = rows_; i < rows; ++i) {
    const V weight = weights[i];
    count += only(weight > 0.0, V(1.0));
    place = select(weight > most, row, place);
    most = max(weight, most);
    least = min(select(weight > 0.0, weight, V(kInfinity)), least);
    row += 1.0;
  }
  for (Index i = 0; panel_.weights && i < rows_; ++i) vector(kRoots)[i] = sqrt(weights[i]);
  nobs = count;
  heaviest = most;
  lightest = least;
  heaviest_row = place;
  heaviest_root = sqrt(most);
}

template <class V>
bool LaneRows<V>::load(std::span<const Seat> seats) {
  assert(!seats.empty() && std::ssize(seats) <= kLanesOf<V>);
  const Index group = seats[0].sample.group;
  is_one_group_ = true;
  rows_ = 1;  // so that an empty fit has a heaviest row
  for (const Seat& seat : seats) {
    is_one_group_ = is_one_group_ && seat.sample.group == group && seat.sample.count > 0;
    rows_ = std::max(rows_, seat.sample.count);
  }
  const bool is_shared = is_one_group_ && panel_.shares_design();
  const bool has_design = is_shared && group == shared_group_;
  shared_group_ = is_shared ? group : -1;
  if (!has_design) {
    stride_ = rows_ | 1;  // odd, so that columns fall in different cache sets
    memory_.reserve(packs_for((kFirstColumn + panel_.regressors + 1) * stride_ * kLanesOf<V>));
    whole = {.packs = rows_,
             .weights = vector(kWeights),
             .roots = vector(panel_.weights ? kRoots : kWeights),
             .y = vector(kY),
             .columns = vector(kFirstColumn),
             .stride = stride_};
    load_design(seats);
  }

  copy(seats, panel_.y, vector(kGivenY));
  const bool is_as_before = find_weights(has_design);
  if (!is_as_before) {
    survey();
    origin.assign(panel_.regressors + 1, V(0.0));
    for (int j = 1; intercept_ && j <= panel_.regressors; ++j)
      origin[j] = at_heaviest(whole.column(j));
  }
  y_origin = at_heaviest(whole.y);
  return is_as_before;
}

template class LaneRows<double>;
template class LaneRows<Lanes>;

}  // namespace lw::ols
