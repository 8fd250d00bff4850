#include "rolling/sweep/loaded_rows.hpp"

#include "base/parallel.hpp"
#include "base/paths.hpp"

namespace lw {
namespace {

// Within these bounds on √weight·|value|, no square overflows or underflows.
constexpr double kSmallest = 1e-120, kLargest = 1e120;
// Within this bound and its reciprocal, nor does any weight in a rotation.
constexpr double kExtreme = 1e36;
// How many packs before their check they are asked from memory.
constexpr Index kScanAhead = 128;

// Infinite values are outside, and NaN is not.
Mask is_outside(LanesRef value, LanesRef low, LanesRef high) {
  const Lanes size = abs(value);
  return size > high || (size < low && value != 0.0);
}

}  // namespace

Rows LoadedRows::rows(Place from) const {
  const Index design_stride = design_packs_ == 1 ? 0 : design_size_;
  const Rows all{{y_ + from.pack * kLanes, design_.data() + from.pack * design_stride,
                  design_stride, decay_.data(), any_extreme_},
                 y_step_,
                 design_packs_ * design_size_,
                 decay_.size() > 1 ? 1 : 0};
  return all.from(from.row);
}

// No time passes at a row that a lane lacks.
void LoadedRows::find_decay(const auto& reader) {
  if (!steps_) steps_ = std::make_unique<DecaySteps>(model_.halflife);
  const bool has_all_rows = !any(!reader.has_row(0) || !reader.has_row(size_ - 1));
  decay_.resize(has_all_rows && !job_.timeline.decay_clock ? 1 : size_);
  Relevance* const decay = decay_.data();
  if (const Ticks clock = job_.timeline.decay_clock)
    return reader.read_decay(clock, *steps_, decay);
  const Lanes factor = steps_->over(1).factor;
  for (Index row = 0, rows = std::ssize(decay_); row < rows; ++row) {
    const auto is_there = reader.has_row(row);
    decay[row] = {.factor = select(is_there, factor, Lanes(1.0)),
                  .age = only(is_there, Lanes(1.0))};
  }
}

template <class Area>
void LoadedRows::load(const Area& area, bool scans_y) {
  check_interrupt();
  using Reader = typename Area::Reader;
  const Reader reader(area, job_.timeline.grouping, scratch_);
  const Index rows = size_ = area.rows, packs = packs_ = reader.packs();
  const Index designs = design_packs_ = panel_.shares_design() ? 1 : packs;
  const Index size = design_size_ = panel_.regressors + 1, step = designs * size;
  Lanes *const design = design_.reserve(rows * step), *const gaps = gaps_.reserve(packs);
  any_extreme_ = false;

  Sizes weights, values;
  if (panel_.weights) {
    reader.read_column(panel_.weights, 0, designs, [&](Index row, Index pack, LanesRef weight) {
      weights.add(design[row * step + pack * size] = only(reader.has_row(row), max(weight, 0.0)));
    });
  }
  for (Index row = 0; !panel_.weights && row < rows; ++row) {
    for (Index pack = 0; pack < designs; ++pack)
      design[row * step + pack * size] = only(reader.has_row(row), Lanes(1.0));
  }
  Mask is_missing{};
  screen_.resize(designs, panel_.regressors);
  for (int k = 0; k < panel_.regressors; ++k) {
    Sizes sizes;
    reader.read_column(panel_.x.column(k), 0, designs, [&](Index row, Index pack, LanesRef x) {
      sizes.add(design[row * step + pack * size + 1 + k] = x);
      is_missing = is_missing || is_nan(x);
    });
    values.add(sizes);
    screen_.note(k, sizes);
  }
  if (any(is_missing) || !values.are_within(0, std::numeric_limits<double>::max()))
    mark_unusable_designs();
  const Rows loaded{.first = {.design = design, .design_stride = size}, .design_step = step};
  if (plan_.screens_spikes) screen_.measure(loaded, rows);
  if (model_.decays()) find_decay(reader);

  const double lightest = (panel_.weights ? weights.least() : 1) * model_.least_window_weight;
  low_ = 2 / kExtreme / std::sqrt(lightest);
  high_ = kExtreme / 2 / std::sqrt(panel_.weights ? weights.most() : 1);
  const auto check = [&](Index row, Index pack, LanesRef y) {
    values.add(y);
    if constexpr (Reader::kMayShareDesign)
      gaps[pack] +=
          only(is_nan(y) && design[row * step + pack * size * (designs > 1)] > 0.0, Lanes(1.0));
  };
  if (const double* const y = y_ = y_in_place(area)) {
    note_path<"y in place">();
    const Index y_step = y_step_ = panel_.y.stride[0] / sizeof(double);
    if (!scans_y && admits(values)) return;
    const Index ahead = (kScanAhead / packs + 1) * y_step;
    std::fill_n(gaps, packs, Lanes(0.0));
    for (Index row = 0; row < rows; ++row) {
      for (Index pack = 0; pack < packs; ++pack) {
        __builtin_prefetch(y + row * y_step + pack * kLanes + ahead, 0, 2);
        check(row, pack, Lanes::load(y + row * y_step + pack * kLanes));
      }
    }
    if (admits(values)) return;
  }
  const Index y_step = packs | 1;  // odd, so that rows fall in different cache sets
  Lanes* const y = copied_y_.reserve(rows * y_step);
  y_ = doubles(y), y_step_ = y_step * kLanes;
  std::fill_n(gaps, packs, Lanes(0.0));
  reader.read_column(panel_.y, 0, packs, [&](Index row, Index pack, LanesRef value) {
    check(row, pack, y[row * y_step + pack] = value);
  });
  if (!admits(values)) mark_out_of_range();
}

template void LoadedRows::load(const Rectangle&, bool);
template void LoadedRows::load(const Strands&, bool);

// Spare lanes then read on into the next row, which the last one lacks.
const double* LoadedRows::y_in_place(const Rectangle& area) const {
  const bool has_spare_lanes = area.target + packs_ * kLanes > panel_.targets;
  const bool has_next_row = area.begin + area.rows < panel_.rows &&
                            panel_.y.stride[0] == panel_.targets * panel_.y.stride[1];
  if (!plan_.tiles.reads_y_in_place || (has_spare_lanes && !has_next_row)) return nullptr;
  return reinterpret_cast<const double*>(panel_.y.address(area.begin, area.target, 0));
}

// Zeroes their weights.
[[gnu::noinline]] void LoadedRows::mark_unusable_designs() {
  const Index size = design_size_;
  Lanes *const first = design_.data(), *const end = first + size_ * design_packs_ * size;
  for (Lanes* design = first; design < end; design += size) {
    for (Index k = 1; k < size; ++k) design[0] = only(is_finite(design[k]), design[0]);
  }
}

// The exact test, row by row. It also makes an infinite y missing, and so counts the gaps again.
[[gnu::noinline]] void LoadedRows::mark_out_of_range() {
  const Rows all = rows();
  const double per_lightest = 1 / std::sqrt(model_.least_window_weight);
  std::fill_n(gaps_.data(), packs_, Lanes(0.0));
  for (Index i = 0; i < size_; ++i) {
    for (Index pack = 0; pack < packs_; ++pack) {
      const Lanes* design = all[i].design_of(pack);
      Lanes& y = copied_y_.data()[i * y_step_ / kLanes + pack];
      const Lanes per_root = 1.0 / sqrt(design[0]);
      const auto leaves = [&](double smallest, double largest) {
        const Lanes low = smallest * per_lightest * per_root, high = largest * per_root;
        Mask odd = is_outside(y, low, high) || is_outside(double(model_.intercept), low, high);
        for (Index k = 1; k < design_size_; ++k) odd = odd || is_outside(design[k], low, high);
        return odd && design[0] > 0.0 && is_finite(y);
      };
      any_extreme_ = any_extreme_ || any(leaves(1 / kExtreme, kExtreme));
      const Mask odd = any_extreme_ ? leaves(kSmallest, kLargest) : Mask{};
      y = select(odd, Lanes(kInfinity), select(is_finite(y), y, Lanes(kNaN)));
      gaps_.data()[pack] += only(is_nan(y) && design[0] > 0.0, Lanes(1.0));
    }
  }
}

}  // namespace lw
