#include "rolling/row_block.hpp"

#include "support/parallel.hpp"

namespace lw {
namespace {

// Within these bounds on √weight·|value|, no square overflows or underflows.
constexpr double kSmallest = 1e-120, kLargest = 1e120;
// Within this bound and its reciprocal, nor does any weight in a rotation.
constexpr double kExtreme = 1e36;
constexpr Index kRowsAhead = 3;

// Infinite values are outside, and NaN is not.
Mask is_outside(LanesRef value, LanesRef low, LanesRef high) {
  const Lanes size = abs(value);
  return size > high || (size < low && value != 0.0);
}

}  // namespace

// Counts gaps, and finds whether any y needs a closer look, as y is copied.
class RowBlock::Scan {
 public:
  Scan(RowBlock& block, const DesignRange& range)
      : rows_(block.rows()), gaps_(block.gaps_.data()), low_(range.low), high_(range.high) {
    std::fill_n(gaps_, block.packs_, Lanes(0.0));
  }

  void operator()(Index row, Index pack, LanesRef y) {
    const Lanes weight = rows_[row].design[pack * rows_.first.design_stride];
    gaps_[pack] += only(is_nan(y) && weight > 0.0, Lanes(1.0));
    found_ = found_ || is_outside(y, low_, high_);
  }
  bool found() const { return any(found_); }

 private:
  Rows rows_;
  Lanes* gaps_;
  Lanes low_, high_;
  Mask found_{};
};

void RowBlock::allocate(Index rows, Index packs, Index design_packs) {
  check_interrupt();
  area_ = {};
  any_out_of_range_ = any_extreme_ = false;
  packs_ = packs;
  design_packs_ = design_packs;
  design_size_ = panel_.regressors + 1;
  y_.reserve(rows * y_step());
  design_.reserve(rows * design_packs * design_size_);
  decay_.reserve(rows * 2);
  gaps_.reserve(packs);
}

Rows RowBlock::rows(Index row, Index pack) const {
  const Index design_stride = design_packs_ == 1 ? 0 : design_size_;
  const Rows all{{y_.data() + pack, design_.data() + pack * design_stride, design_stride,
                  decay_.data(), any_extreme_},
                 y_step(),
                 design_packs_ * design_size_,
                 2};
  return all.from(row);
}

// Calls put(row, pack, values) for all of the area, in an order that suits the layout.
template <class Put>
void RowBlock::read_area(const Strided& from, Index k, Index packs, Put&& put) const {
  const Grouping grouping = timeline_.grouping;
  const Index begin = area_.begin, rows = area_.rows, targets = area_.targets;
  const Index row_stride = from.stride[0], stride = from.stride[1];
  const char* const corner = from.address(0, area_.target, k);
  const auto row_at = [&](Index i) { return corner + grouping.row(begin + i) * row_stride; };

  from.with_type([&]<class Stored>(Stored) {
    constexpr Index kSize = sizeof(Stored);
    const Index adjacent = stride == kSize ? targets / kLanes : 0;
    for (Index i = 0; adjacent > 0 && i < rows; ++i) {
      const char* const row = row_at(i);
      const char* const ahead = row_at(std::min(i + kRowsAhead, rows - 1));
      for (Index pack = 0; pack < adjacent; ++pack) {
        const Index offset = pack * kLanes * kSize;
        __builtin_prefetch(ahead + offset);
        put(i, pack,
            Lanes::build([&](int lane) { return read<Stored>(row + offset + lane * kSize); }));
      }
    }
    for (Index pack = adjacent; pack < packs; ++pack) {
      Index offsets[2 * kLanes];  // this pack's and the next's; the last target fills spare lanes
      for (int lane = 0; lane < 2 * kLanes; ++lane) {
        offsets[lane] = std::min(pack * kLanes + lane, targets - 1) * stride;
      }
      for (Index i = 0; i < rows; ++i) {
        const char* const row = row_at(i);
        __builtin_prefetch(row + offsets[kLanes + i % kLanes]);
        put(i, pack, Lanes::build([&](int lane) { return read<Stored>(row + offsets[lane]); }));
      }
    }
  });
}

[[gnu::flatten]] void RowBlock::load(const Rectangle& area) {
  const Index packs = packs_for(area.targets);
  allocate(area.rows, packs, panel_.shares_design() ? 1 : packs);
  area_ = area;
  const Index size = design_size_, row_step = design_packs_ * size;
  const auto copy_design = [&](const Strided& from, Index k, Lanes* to) {
    read_area(from, k, design_packs_, [=](Index row, Index pack, LanesRef values) {
      to[row * row_step + pack * size] = values;
    });
  };
  for (int k = 0; k < panel_.regressors; ++k) copy_design(panel_.x, k, design_.data() + 1 + k);
  if (panel_.weights) {
    copy_design(panel_.weights, 0, design_.data());
  } else {
    for (Index i = 0; i < area.rows * design_packs_; ++i) design_.data()[i * size] = 1.0;
  }
  for (Index i = 0; model_.decays() && i < area.rows; ++i) {
    std::copy_n(decay_at(area.begin + i).begin(), 2, decay_.data() + 2 * i);
  }

  const DesignRange range = mark_unusable_designs(area.rows);
  Scan scan(*this, range);
  read_area(panel_.y, 0, packs,
            [&, y = y_.data(), step = y_step()](Index row, Index pack, LanesRef values) {
              y[row * step + pack] = values;
              scan(row, pack, values);
            });
  if (range.is_exceeded || scan.found()) mark_out_of_range(area.rows);
}

[[gnu::flatten]] void RowBlock::load(const std::array<Strand, kLanes>& strands, Index rows) {
  allocate(rows, 1, 1);
  const Grouping grouping = timeline_.grouping;
  const Index last = panel_.rows - 1;
  Index begins[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) begins[lane] = strands[lane].begin;
  const auto [lowest, highest] = std::ranges::minmax(begins);
  const bool is_direct = !grouping.order && lowest >= 0 && highest + rows <= last;
  const auto gather = [&](const Strided& from, Index k, Lanes* to, Index step) {
    if (!is_direct) {
      for (Index i = 0; i < rows; ++i) to[i * step] = 0.0;
      for (int lane = 0; lane < kLanes; ++lane) {
        const auto [target, begin, first, end] = strands[lane];
        const Index start = std::max(begin, first), count = std::min(begin + rows, end) - start;
        if (count <= 0) continue;
        from.copy_column([&](Index i) { return grouping.row(start + i); }, count, target, k,
                         doubles(to + (start - begin) * step) + lane, step * kLanes);
      }
      return;
    }
    // A lane may read other rows where it has none, since it gives them no weight.
    const char* starts[kLanes];
    for (int lane = 0; lane < kLanes; ++lane)
      starts[lane] = from.address(begins[lane], strands[lane].target, k);
    from.with_type([&, stride = from.stride[0]]<class Stored>(Stored) {
      // The next lanes most often start where these end. Such runs are too short for the hardware.
      const Index ahead = (highest - lowest) * kLanes / (kLanes - 1) * stride;
      for (Index i = 0; i < rows; ++i) {
        __builtin_prefetch(starts[i % kLanes] + i * stride + ahead, 0, 2);
        to[i * step] =
            Lanes::build([&](int lane) { return read<Stored>(starts[lane] + i * stride); });
      }
    });
  };
  gather(panel_.y, 0, y_.data(), 1);
  for (int k = 0; k < panel_.regressors; ++k)
    gather(panel_.x, k, design_.data() + 1 + k, design_size_);
  if (panel_.weights) gather(panel_.weights, 0, design_.data(), design_size_);

  const Lanes first =
      Lanes::build([&](int lane) { return double(strands[lane].first - begins[lane]); });
  const Lanes end =
      Lanes::build([&](int lane) { return double(strands[lane].end - begins[lane]); });
  const bool decays = model_.decays(), has_weights = bool(panel_.weights);
  Lanes place = 0.0, *weight = design_.data();
  for (Index i = 0, size = design_size_; i < rows; ++i, place += 1.0, weight += size) {
    const Mask has_row = !(first > place) && end > place;
    *weight = only(has_row, has_weights ? *weight : Lanes(1.0));
    for (int lane = 0; decays && lane < kLanes; ++lane) {
      const auto [ticks, factor] =
          has_row[lane] ? decay_at(begins[lane] + i) : std::array{0.0, 1.0};
      decay_.data()[2 * i][lane] = ticks;
      decay_.data()[2 * i + 1][lane] = factor;
    }
  }

  const DesignRange range = mark_unusable_designs(rows);
  Mask found{};
  for (Index i = 0; i < rows; ++i) found = found || is_outside(y_.data()[i], range.low, range.high);
  if (range.is_exceeded || any(found)) mark_out_of_range(rows);
}

// A group's first row gets a meaningless step, which only ever ages an empty factor.
std::array<double, 2> RowBlock::decay_at(Index position) {
  const double ticks = position > 0 ? timeline_.decay_ticks(position - 1, position) : 1;
  if (ticks != last_decay_[0]) last_decay_ = {ticks, std::exp2(-ticks / model_.halflife)};
  return last_decay_;
}

// Zeroes the weights of unusable designs.
RowBlock::DesignRange RowBlock::mark_unusable_designs(Index rows) {
  Lanes *const first = design_.data(), *const end = first + rows * design_packs_ * design_size_;
  const Index size = design_size_;
  double lightest = 1, heaviest = 1;
  if (panel_.weights) {
    Lanes least = 1.0, most = 1.0;
    for (const Lanes* weight = first; weight < end; weight += size) {
      least = min(select(*weight > 0.0, *weight, least), least);
      most = max(*weight, most);
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      lightest = std::min(lightest, least[lane]);
      heaviest = std::max(heaviest, most[lane]);
    }
  }
  const double low = 2 / kExtreme / std::sqrt(lightest), high = kExtreme / 2 / std::sqrt(heaviest);

  Mask found = is_outside(1.0, low, high);
  for (Lanes* design = first; design < end; design += size) {
    Mask usable = design[0] > 0.0;
    for (Index k = 1; k < size; ++k) {
      usable = usable && is_finite(design[k]);
      found = found || is_outside(design[k], low, high);
    }
    design[0] = only(usable, design[0]);
  }
  return {low, high, any(found)};
}

// The exact test, row by row. It also makes an infinite y missing, and so counts the gaps again.
[[gnu::noinline]] void RowBlock::mark_out_of_range(Index rows) {
  const Rows all = this->rows();
  std::fill_n(gaps_.data(), packs_, Lanes(0.0));
  for (Index i = 0; i < rows; ++i) {
    for (Index pack = 0; pack < packs_; ++pack) {
      const Lanes* design = all[i].design + pack * all.first.design_stride;
      Lanes& y = y_.data()[i * all.y_step + pack];
      const Lanes per_root = 1.0 / sqrt(design[0]);
      const auto leaves = [&](double smallest, double largest) {
        const Lanes low = smallest * per_root, high = largest * per_root;
        Mask odd = is_outside(y, low, high) || is_outside(double(model_.intercept), low, high);
        for (Index k = 1; k < design_size_; ++k) odd = odd || is_outside(design[k], low, high);
        return odd && design[0] > 0.0 && is_finite(y);
      };
      any_extreme_ = any_extreme_ || any(leaves(1 / kExtreme, kExtreme));
      const Mask odd = any_extreme_ ? leaves(kSmallest, kLargest) : Mask{};
      y = select(odd, Lanes(kInfinity), select(is_finite(y), y, Lanes(kNaN)));
      gaps_.data()[pack] += only(is_nan(y) && design[0] > 0.0, Lanes(1.0));
      any_out_of_range_ = any_out_of_range_ || any(odd);
    }
  }
}

}  // namespace lw
