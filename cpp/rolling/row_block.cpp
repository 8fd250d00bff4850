#include "rolling/row_block.hpp"

#include "support/parallel.hpp"

namespace lw {
namespace {

// Within these bounds on √weight·|value|, no square overflows or underflows.
constexpr double kSmallest = 1e-120, kLargest = 1e120;
constexpr Index kRowsAhead = 4;

// Infinite values count too, and NaN does not.
Mask beyond_range(LanesRef value, LanesRef root_weight) {
  const Lanes size = abs(value) * root_weight;
  return size > kLargest || (size < kSmallest && value != 0.0);
}

}  // namespace

void RowBlock::allocate(Index rows, Index packs, Index design_packs) {
  check_interrupt();
  area_ = {};
  packs_ = packs;
  design_packs_ = design_packs;
  design_size_ = panel_.regressors + 1;
  y_.reserve(rows * packs);
  design_.reserve(rows * design_packs * design_size_);
  decay_.reserve(rows * 2);
  gaps_.reserve(packs);
}

Rows RowBlock::rows(Index row, Index pack) const {
  const Index design_stride = design_packs_ == 1 ? 0 : design_size_;
  Rows all{{y_.data() + pack, design_.data() + pack * design_stride, design_stride, decay_.data()},
           packs_,
           design_packs_ * design_size_};
  all.first = all[row];
  return all;
}

void RowBlock::load(const Rectangle& area) {
  const Index packs = packs_for(area.targets);
  allocate(area.rows, packs, panel_.shares_design() ? 1 : packs);
  area_ = area;
  const Index row_step = design_packs_ * design_size_;
  copy_rectangle(panel_.y, 0, packs, y_.data(), packs, 1);
  for (int k = 0; k < panel_.regressors; ++k) {
    copy_rectangle(panel_.x, k, design_packs_, design_.data() + 1 + k, row_step, design_size_);
  }
  if (panel_.weights) {
    copy_rectangle(panel_.weights, 0, design_packs_, design_.data(), row_step, design_size_);
  } else {
    for (Index i = 0; i < area.rows * design_packs_; ++i) design_.data()[i * design_size_] = 1.0;
  }
  for (Index i = 0; model_.decays() && i < area.rows; ++i) {
    std::copy_n(decay_at(area.begin + i).begin(), 2, decay_.data() + 2 * i);
  }
  clean(area.rows);
}

void RowBlock::copy_rectangle(const Strided& from, Index k, Index packs, Lanes* to, Index row_step,
                              Index pack_step) const {
  const Grouping grouping = timeline_.grouping;
  const Index begin = area_.begin, rows = area_.rows;
  const Index row_stride = from.stride[0], stride = from.stride[1];
  const char* const corner = from.address(0, area_.target, k);
  const auto row_at = [&](Index i) { return corner + grouping.row(begin + i) * row_stride; };

  from.with_type([&]<class Stored>(Stored) {
    constexpr Index kSize = sizeof(Stored);
    Index done = 0;
    if (stride == 0) {
      for (Index i = 0; i < rows; ++i) {
        const Lanes value = read<Stored>(row_at(i));
        for (Index pack = 0; pack < packs; ++pack) to[i * row_step + pack * pack_step] = value;
      }
      return;
    }
    if (stride == kSize) {
      done = area_.targets / kLanes;
      for (Index i = 0; i < rows; ++i) {
        const char* row = row_at(i);
        const char* ahead = row_at(std::min(i + kRowsAhead, rows - 1));
        for (Index pack = 0; pack < done; ++pack) {
          const Index offset = pack * kLanes * kSize;
          __builtin_prefetch(ahead + offset);
          to[i * row_step + pack * pack_step] =
              Lanes::build([&](int lane) { return read<Stored>(row + offset + lane * kSize); });
        }
      }
    }
    for (Index pack = done; pack < packs; ++pack) {
      Index offsets[kLanes];  // lanes past the last target repeat it
      for (int lane = 0; lane < kLanes; ++lane) {
        offsets[lane] = std::min(pack * kLanes + lane, area_.targets - 1) * stride;
      }
      const Index last = (area_.targets - 1) * stride;
      for (Index i = 0; i < rows; ++i) {
        const char* row = row_at(i);
        __builtin_prefetch(row + (pack + 1 < packs ? offsets[i % kLanes] : last) +
                           (pack + 1 < packs ? kLanes * stride : 0));
        to[i * row_step + pack * pack_step] =
            Lanes::build([&](int lane) { return read<Stored>(row + offsets[lane]); });
      }
    }
  });
}

void RowBlock::load(const std::array<Strand, kLanes>& strands, Index rows) {
  allocate(rows, 1, 1);
  const Index step = design_size_ * kLanes;
  for (int lane = 0; lane < kLanes; ++lane) {
    const Strand& strand = strands[lane];
    const Index skipped = std::clamp<Index>(strand.first - strand.begin, 0, rows);
    const Index count = std::clamp(strand.end - strand.begin, skipped, rows) - skipped;
    const Index begin = strand.begin + skipped;
    double* const y = doubles(y_.data()) + lane;
    double* const design = doubles(design_.data()) + lane;
    double* const decay = doubles(decay_.data()) + lane;

    const auto copy = [&](auto row) {
      double* const first = design + skipped * step;
      panel_.y.copy_column(row, count, strand.target, 0, y + skipped * kLanes, kLanes);
      for (int k = 0; k < panel_.regressors; ++k) {
        panel_.x.copy_column(row, count, strand.target, k, first + (1 + k) * kLanes, step);
      }
      if (panel_.weights) {
        panel_.weights.copy_column(row, count, strand.target, 0, first, step);
      } else {
        for (Index i = 0; i < count; ++i) first[i * step] = 1;
      }
    };
    if (const Index* order = timeline_.grouping.order) {
      copy([=](Index i) { return order[begin + i]; });
    } else {
      copy([=](Index i) { return begin + i; });
    }

    const auto pad = [&](Index from, Index to) {
      for (Index i = from; i < to; ++i) {
        y[i * kLanes] = kNaN;
        for (Index k = 0; k < design_size_; ++k) design[i * step + k * kLanes] = 0;
      }
    };
    pad(0, skipped);
    pad(skipped + count, rows);
    for (Index i = 0; model_.decays() && i < rows; ++i) {
      const bool inside = i >= skipped && i < skipped + count;
      const auto [ticks, factor] = inside ? decay_at(strand.begin + i) : std::array{0.0, 1.0};
      decay[2 * i * kLanes] = ticks;
      decay[(2 * i + 1) * kLanes] = factor;
    }
  }
  clean(rows);
}

// A group's first row gets a meaningless step, which only ever ages an empty factor.
std::array<double, 2> RowBlock::decay_at(Index position) {
  const double ticks = position > 0 ? timeline_.decay_ticks(position - 1, position) : 1;
  if (ticks != last_decay_[0]) last_decay_ = {ticks, std::exp2(-ticks / model_.halflife)};
  return last_decay_;
}

void RowBlock::clean(Index rows) {
  any_out_of_range_ = false;
  const bool odd_design = mark_unusable_designs(rows);
  if (count_gaps(rows) || odd_design) {
    mark_out_of_range(rows);
    count_gaps(rows);
  }
}

// Zeroes the weights of unusable designs. Returns whether a usable one is out of range.
bool RowBlock::mark_unusable_designs(Index rows) {
  Mask found = {};
  const bool weighted = bool(panel_.weights);
  for (Index i = 0; i < rows * design_packs_; ++i) {
    Lanes* design = design_.data() + i * design_size_;
    const Lanes root = weighted ? sqrt(design[0]) : design[0];
    Mask usable = design[0] > 0.0;
    Mask odd = weighted && model_.intercept ? beyond_range(1.0, root) : Mask{};
    for (Index k = 1; k < design_size_; ++k) {
      usable = usable && is_finite(design[k]);
      odd = odd || beyond_range(design[k], root);
    }
    design[0] = only(usable, design[0]);
    found = found || (usable && odd);
  }
  return any(found);
}

// Returns whether some y is infinite or out of range.
bool RowBlock::count_gaps(Index rows) {
  Mask found = {};
  const Rows all = this->rows();
  const Index packs = packs_;
  const bool weighted = bool(panel_.weights);
  Lanes* const gaps = gaps_.data();
  std::fill_n(gaps, packs, Lanes(0.0));
  for (Index i = 0; i < rows; ++i) {
    const Row row = all[i];
    Lanes root = 1.0, counted = 0.0;
    for (Index pack = 0; pack < packs; ++pack) {
      if (pack == 0 || row.design_stride != 0) {
        const Lanes weight = row.design[pack * row.design_stride];
        counted = only(weight > 0.0, Lanes(1.0));
        if (weighted) root = select(weight > 0.0, sqrt(weight), Lanes(1.0));
      }
      found = found || beyond_range(row.y[pack], root);
      gaps[pack] += only(is_nan(row.y[pack]), counted);
    }
  }
  return any(found);
}

void RowBlock::mark_out_of_range(Index rows) {
  const Rows all = this->rows();
  for (Index i = 0; i < rows; ++i) {
    for (Index pack = 0; pack < packs_; ++pack) {
      const Lanes* design = all[i].design + pack * all.first.design_stride;
      Lanes& y = y_.data()[i * packs_ + pack];
      const Lanes root = sqrt(design[0]);
      Mask odd = beyond_range(y, root) || beyond_range(double(model_.intercept), root);
      for (Index k = 1; k < design_size_; ++k) odd = odd || beyond_range(design[k], root);
      odd = odd && design[0] > 0.0 && is_finite(y);
      y = select(odd, Lanes(kInfinity), select(is_finite(y), y, Lanes(kNaN)));
      any_out_of_range_ = any_out_of_range_ || any(odd);
    }
  }
}

}  // namespace lw
