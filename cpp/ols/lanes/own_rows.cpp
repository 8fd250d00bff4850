#include "ols/lanes/own_rows.hpp"

namespace lw::ols {

template <class V>
void OwnRows<V>::load_design(std::span<const Seat> seats) {
  V* const ones = vector(kFirstColumn);
  V* const weights = vector(kGivenWeights);
  if (panel_.weights) copy_to_lanes(seats, panel_.weights, rows_, weights);
  std::fill_n(ones, rows_, V(1.0));
  for (int j = 1; j <= panel_.regressors; ++j) {
    V* const column = vector(kFirstColumn + j);
    copy_to_lanes(seats, panel_.x.column(j - 1), rows_, column);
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
bool OwnRows<V>::find_weights(bool compares) {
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
void OwnRows<V>::survey() {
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
  this->nobs = count;
  this->heaviest = most;
  this->lightest = least;
  this->heaviest_place = place;
  this->heaviest_root = sqrt(most);
}

template <class V>
bool OwnRows<V>::load(std::span<const Seat> seats) {
  assert(!seats.empty() && std::ssize(seats) <= kLanesOf<V>);
  const Index group = seats[0].sample.group;
  bool is_one_group = true;
  rows_ = 1;  // so that an empty fit has a heaviest row
  for (const Seat& seat : seats) {
    is_one_group = is_one_group && seat.sample.group == group && seat.sample.count > 0;
    rows_ = std::max(rows_, seat.sample.count);
  }
  const bool is_shared = is_one_group && panel_.shares_design();
  const bool has_design = is_shared && group == shared_group_;
  shared_group_ = is_shared ? group : -1;
  if (!has_design) {
    stride_ = rows_ | 1;  // odd, so that columns fall in different cache sets
    reserve_for<V>(memory_, (kFirstColumn + panel_.regressors + 1) * stride_);
    this->whole = {.packs = rows_,
                   .weights = vector(kWeights),
                   .roots = vector(panel_.weights ? kRoots : kWeights),
                   .y = vector(kY),
                   .columns = vector(kFirstColumn),
                   .stride = stride_};
    this->strand_edges.assign({0, rows_});
    this->given_y = vector(kGivenY);
    load_design(seats);
  }

  copy_to_lanes(seats, panel_.y, rows_, vector(kGivenY));
  const bool is_as_before = find_weights(has_design);
  if (!is_as_before) {
    survey();
    this->origin.assign(panel_.regressors + 1, V(0.0));
    for (int j = 1; intercept_ && j <= panel_.regressors; ++j)
      this->origin[j] = this->at_heaviest(this->whole.column(j));
  }
  this->y_origin = this->at_heaviest(this->whole.y);
  return is_as_before;
}

template class OwnRows<double>;
template class OwnRows<Lanes>;

}  // namespace lw::ols
