// The first stage: the rows of one regression, cleaned and scaled, by blocks.
//
// They are *held*, as a copy, if they are few, or serve many targets, or need scaling. Otherwise
// each pass reads them from the panel again. The results are the same to the bit.
#pragma once

#include "ols/rows/passes.hpp"

namespace lw::ols {

// What one thread writes to in a pass.
struct Scratch {
  Buffer block, work;
};

// The memory of one ScaledRows at a time.
struct RowMemory {
  Buffer held, y, low_y, residuals;
  Scratch scratch;
  Start<Lanes> start;
  Misfit<Lanes> misfit;
};

// One target of a sample.
struct Source {
  const Panel& panel;
  const Options& options;
  const Absorbed* absorbed;
  Sample sample;
  Index target;
  Threads threads;  // for the passes over this one fit

  int columns() const { return options.degree.value_or(panel.regressors) + 1; }
};

// Whether a design is so large that a copy would not stay in the caches.
inline bool is_large(Index rows, int columns) { return rows * columns > Index{1} << 18; }

// Whether its passes can go to several threads.
bool has_slabs(Index rows, int columns);

class ScaledRows final : public RowPasses {
 public:
  // Rows where any value is not finite are unusable. Rows of weight 0 are zeroed. `y` is a copy of
  // the target, padded with NaN, which it may change. Then the rows are held. Otherwise it is null.
  ScaledRows(const Source& source, Lanes* y, RowMemory& memory);
  // For a chunk, in the units and from the origin of all chunks. It does not count the rows.
  ScaledRows(const Source& source, const Transform& given, RowMemory& memory);
  // Some `regressors` of held rows, under other options. It is only for solving, since its `source`
  // still has all of them.
  ScaledRows(const ScaledRows& all, std::span<const int> regressors, const Options& options,
             RowMemory& memory);

  // For held rows: takes another target, which has the same design and the same gaps.
  void set_target(Index target, Lanes* y);
  // For held rows: all of them.
  const Block<Lanes>& whole() const {
    assert(is_held());
    return whole_;
  }
  bool is_held() const { return whole_.columns != nullptr; }
  // For held rows: those of the last call of `measure`.
  Lanes* kept_residuals() const { return memory_.residuals.data(); }

  void factor(bool with_y, Triangle& triangle) const override;
  Start<double> start(std::span<const int> of_columns) const override;
  Misfit<double> measure(std::span<const int> of_columns, const DoubleDouble<double>* coefficients,
                         const TermSizes<double>* sizes) const override;
  bool are_at_hand() const override { return true; }
  double spike_ratio() const override;
  std::optional<double> solve_by_rotations(const Factorisation& qr,
                                           DoubleDouble<double>* coefficients) const override;

  // Writes a column of a block as the QR takes it: measured from the origin, and weighted. The
  // number of `columns` stands for y.
  void write_weighted(const Block<Lanes>& block, int column, double* to) const;

  // By column, in true units.
  std::vector<Peak<double>> peaks() const;

  Index blocks() const { return (packs_ + kBlockPacks - 1) / kBlockPacks; }
  // It lasts until `scratch` reads another.
  Block<Lanes> block(Index index, Scratch& scratch) const;
  Threads threads() const { return slabs_ == 1 ? Threads{} : source.threads; }
  Scratch& scratch() const { return memory_.scratch; }

  // Runs of blocks that threads share. They depend on the shape alone, so threads change no bit.
  Index slabs() const { return slabs_; }
  Index slab_edge(Index slab) const { return blocks() * slab / slabs_; }

  // One pass: add(sums, block, scratch) for each block. Each slab starts from `empty`, and then
  // take(sums) gets them in order. It spoils `empty`.
  template <class Sums>
  void sum_slabs(Sums& empty, auto add, auto take) const {
    const auto add_slab = [&](Index slab, Sums& own, Scratch& scratch) {
      for (Index index = slab_edge(slab), end = slab_edge(slab + 1); index < end; ++index) {
        if (index % kBlocksPerCheck == kBlocksPerCheck - 1) check_interrupt();
        add(own, block(index, scratch), scratch);
      }
    };
    if (slabs_ == 1) {
      add_slab(0, empty, memory_.scratch);
      return take(empty);
    }
    std::vector<Sums> of_slabs(slabs_);
    for_each_slab([&](Index slab, Scratch& scratch) {
      Sums own = empty;  // apart from other threads' cache lines
      add_slab(slab, own, scratch);
      of_slabs[slab] = std::move(own);
    });
    for (Sums& sums : of_slabs) take(sums);
  }

  // Such a pass, for sums of whole blocks.
  template <class Sums>
  Sums reduce(Sums empty, auto add) const {
    Sums total;
    bool is_first = true;
    sum_slabs(empty, add, [&](Sums& of_slab) {
      if (std::exchange(is_first, false)) {
        total = std::move(of_slab);
      } else {
        total.merge(of_slab);
      }
    });
    return total;
  }

  // Such a pass, for sums with a strand in each lane.
  template <class Sums>
  void sum_strands(Sums& empty, auto add, auto& total) const {
    sum_slabs(empty, add, [&](const Sums& of_slab) {
      for (int lane = 0; lane < kLanes; ++lane) total.merge(of_slab, OneLane{lane});
    });
  }

  Source source;

 private:
  static constexpr Index kBlocksPerCheck = 4;
  struct Survey;

  void for_each_slab(const std::function<void(Index slab, Scratch&)>& visit) const;
  void hold(Lanes* y);
  Survey survey() const;
  bool needs_scaling(const Survey& survey) const;
  double least_size(int column, double heaviest_root) const;
  void scale_weights(const Survey& survey);
  void scale_columns();
  void find_origin();
  Lanes* writable(const Lanes* held) const {
    return memory_.held.data() + (held - memory_.held.data());
  }

  RowMemory& memory_;
  Index packs_, slabs_;
  bool is_complete_ = false;  // whether the survey has found a weight of 1 in every row
  Block<Lanes> whole_;
};

}  // namespace lw::ols
