#include "ols/lanes/shared_design.hpp"

#include "ols/report/row_results.hpp"
#include "ols/solve/fit.hpp"

namespace lw::ols {

bool SharedDesign::suits(const Call& call, Index rows) {
  // Fewer would leave lanes or threads idle.
  constexpr Index kLeastTargets = Index{4} * kLanes;
  // Beyond this, the inverse's copy in each lane outweighs the design.
  constexpr Index kMostColumns = 128;
  // A pack of targets then takes some tens of milliseconds, which Ctrl-C must wait for.
  constexpr Index kMostNumbers = 1 << 22;
  const Options& options = call.options;
  const Index columns = call.panel.regressors + 1;
  const bool is_plain = call.is_plain() && !is_sandwich(options.cov);
  return is_plain && call.panel.shares_design() && call.panel.targets >= kLeastTargets &&
         columns <= kMostColumns && rows * columns <= kMostNumbers;
}

SharedDesign::SharedDesign(const Call& call)
    : call_(call), factor_memory_(call.options, call.outputs.wants(kConditionNumber)) {}

// Those where none of a few targets has a value, such as holidays. Returns a y with those gaps.
Lanes* SharedDesign::find_common_gaps(const Sample& sample) {
  constexpr Index kTargetsAsked = 16;
  const Panel& panel = call_.panel;
  const Index packs = packs_for(sample.count);
  Lanes* const y = row_memory_.y.reserve(packs);
  std::fill_n(y, packs, Lanes(kNaN));
  is_common_gap_.assign(sample.count, true);
  for (Index asked = 0; asked < kTargetsAsked; ++asked) {
    const Index target = asked * panel.targets / kTargetsAsked;
    for (Index i = 0; i < sample.count; ++i) {
      if (!is_common_gap_[i] || !is_finite(panel.y(sample.row(i), target))) continue;
      is_common_gap_[i] = false;
      doubles(y)[i] = 0;
    }
  }
  return y;
}

// Returns whether the design is ordinary.
bool SharedDesign::enter(const Sample& sample) {
  const Source source{call_.panel, call_.options, nullptr, sample, 0, {}};
  scaled_ = std::make_unique<ScaledRows>(source, find_common_gaps(sample), row_memory_);
  const ScaledRows& rows = *scaled_;
  const Transform& transform = rows.transform;
  const bool is_scaled = transform.root_weight_exponent != 0 ||
                         std::ranges::count(transform.exponents, 0) < rows.columns;
  if (is_scaled || rows.counts.has_wide_weights) return false;
  if (rows.counts.nobs < call_.options.min_obs || !has_enough_rows(rows)) return false;
  rows.factor(false, factor_memory_.triangle);
  factorisation_ = factorise(rows, factor_memory_);
  if (!factorisation_.rank.is_full()) return false;
  lay_out_strands();
  copy_design();
  copy_factorisation();
  leverage_.clear();
  return true;
}

void SharedDesign::lay_out_strands() {
  const Index packs = scaled_->whole().packs;
  rows_.places.resize(packs * kLanes);
  rows_.strand_edges.assign(1, 0);
  Index place = 0;
  for (Index slab = 0; slab < scaled_->slabs(); ++slab) {
    const Index first = scaled_->slab_edge(slab) * kBlockPacks;
    const Index end = std::min(packs, scaled_->slab_edge(slab + 1) * kBlockPacks);
    for (int lane = 0; lane < kLanes; ++lane) {
      for (Index pack = first; pack < end; ++pack) rows_.places[pack * kLanes + lane] = place++;
      rows_.strand_edges.push_back(place);
    }
  }
}

void SharedDesign::copy_design() {
  const ScaledRows& scaled = *scaled_;
  const Index count = std::ssize(rows_.places);
  const Index stride =
      (scaled.whole().packs | 1) * kLanes;  // so as to spread over the cache's sets
  design_.resize((scaled.columns + 1) * stride);
  for (int vector = 0; vector <= scaled.columns; ++vector) {
    const Lanes* const from =
        vector == 0 ? scaled.whole().weights : scaled.whole().column(vector - 1);
    for (Index i = 0; i < count; ++i) design_[vector * stride + rows_.places[i]] = doubles(from)[i];
  }
  y_.assign(count, Lanes(0.0));
  rows_.whole = {.packs = count,
                 .weights = design_.data(),
                 .y = y_.data(),
                 .columns = design_.data() + stride,
                 .stride = stride};
  const Transform& transform = scaled.transform;
  rows_.nobs = scaled.counts.nobs;
  rows_.heaviest = doubles(scaled.whole().weights)[scaled.counts.heaviest_row];
  rows_.lightest = scaled.counts.lightest_weight;
  rows_.origin.assign(transform.origin.begin(), transform.origin.end());
  rows_.heaviest_place = double(rows_.places[scaled.counts.heaviest_row]);
  rows_.heaviest_root = transform.heaviest_root;
}

void SharedDesign::copy_factorisation() {
  const Inverse<double>& inverse = factorisation_.inverse;
  const auto in_each_lane = [](std::span<const double> values) {
    return std::vector<Lanes>(values.begin(), values.end());
  };
  const Mask everywhere = !Mask{};
  const Constant& constant = factorisation_.constant;
  qr_ = {.kept = factorisation_.rank.kept,
         .inverse = {.size = inverse.size,
                     .t = in_each_lane(inverse.t),
                     .g = in_each_lane(inverse.g),
                     .norms = in_each_lane(inverse.norms),
                     .reach = in_each_lane(inverse.reach),
                     .rounding = inverse.rounding},
         .condition_bound = factorisation_.rank.kept_condition,
         .condition_number = factorisation_.rank.condition_number,
         .spans_constant = constant.is_spanned ? everywhere : Mask{},
         .constant = {},
         .has_enough_rows = everywhere,
         .is_clear = everywhere};
  if (!call_.options.intercept) qr_.constant = in_each_lane(std::span(constant.slopes).subspan(1));
}

bool SharedDesign::load(std::span<const Seat> seats) {
  const Sample& sample = seats[0].sample;
  assert(seats.back().sample.group == sample.group);
  given_y_.resize(sample.count);
  rows_.given_y = given_y_.data();
  copy_to_lanes(seats, call_.panel.y, sample.count, given_y_.data());
  if (sample.group != std::exchange(group_, sample.group)) is_ordinary_ = enter(sample);
  if (!is_ordinary_) return false;

  Mask has_own_gaps{};
  for (Index i = 0; i < sample.count; ++i) {
    const Index place = rows_.places[i];
    const Mask is_present = is_finite(given_y_[i]);
    if (design_[place] > 0) {
      y_[place] = only(is_present, given_y_[i]);
      has_own_gaps = has_own_gaps || !is_present;
    } else if (is_common_gap_[i]) {
      has_own_gaps = has_own_gaps || is_present;
    }
  }
  rows_.y_origin = rows_.at_heaviest(y_.data());
  qr_.is_clear = !has_own_gaps;
  if (!any(qr_.is_clear)) return false;
  note_path<"targets in lanes on one design">();
  return true;
}

const double* SharedDesign::leverage() {
  if (!leverage_.empty()) return leverage_.data();
  const ScaledRows& rows = *scaled_;
  leverage_.resize(rows_.places.size());
  for (Index index = 0; index < rows.blocks(); ++index) {
    const Block<Lanes> block = rows.block(index, rows.scratch());
    Lanes found[kBlockPacks];
    find_leverage(rows, block, find_orthonormal_rows(rows, factorisation_, block, rows.scratch()),
                  found);
    for (Index i = 0; i < block.packs * kLanes; ++i)
      leverage_[rows_.places[block.first * kLanes + i]] = doubles(found)[i];
  }
  return leverage_.data();
}

}  // namespace lw::ols
