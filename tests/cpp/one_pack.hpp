// A kernel and some rows for one pack of targets, apart from any sweep.
#pragma once

#include <random>
#include <vector>

#include "rolling/kernel/kernels.hpp"
#include "rolling/solve/staged_outputs.hpp"

namespace lw {

// Small whole numbers, so that a y which is made from them is exact.
class Table {
 public:
  // In each lane, y is the lane's number plus the sum of j times regressor j, plus `noise`.
  Table(Index rows, int regressors, double noise = 0)
      : regressors_(regressors), y_(rows), design_(rows * (regressors + 1)) {
    std::mt19937 random(unsigned(rows + regressors));
    const auto draw = [&] { return double(random() % 41) - 20; };
    for (Index i = 0; i < rows; ++i) {
      weight(i) = 1.0;
      y(i) = Lanes::build([&](int lane) { return lane + noise * draw(); });
      for (int j = 1; j <= regressors; ++j) {
        x(i, j) = draw();
        y(i) += double(j) * x(i, j);
      }
    }
  }

  Index size() const { return std::ssize(y_); }
  Lanes& y(Index i) { return y_[i]; }
  Lanes& x(Index i, int column) { return design_[i * (regressors_ + 1) + column]; }
  Lanes& weight(Index i) { return x(i, 0); }
  Rows rows() const {
    return {.first = {.y = doubles(y_.data()), .design = design_.data()},
            .y_step = kLanes,
            .design_step = regressors_ + 1};
  }

 private:
  int regressors_;
  std::vector<Lanes> y_, design_;
};

inline Model model_of(int regressors, FieldSet statistics = 0, bool with_weights = false) {
  return {Options(), regressors, 0, 0, only_fields(kAlpha, kBeta) | statistics, with_weights};
}

class OnePack {
 public:
  using State = std::vector<Lanes>;

  explicit OnePack(const Model& model) : OnePack(model, plan_kernel(model)) {}
  OnePack(const Model& model, const KernelPlan& plan,
          decltype(make_general_kernel) make = make_general_kernel)
      : kernel_(make(model, plan)) {
    results_.reserve(model, model.fields, 1);
  }

  State empty() const {
    State state(kernel_->state_size(1));
    kernel_->clear(kPacks, state.data());
    return state;
  }
  State factor(const Table& table, Index begin, Index end) {
    State state = empty();
    kernel_->add(kPacks, table.rows().from(begin), end - begin, nullptr, state.data(), state.data(),
                 0);
    return state;
  }
  State fold(const State& one, const State& other) {
    State both = empty();
    kernel_->fold(kPacks, one.data(), other.data(), both.data());
    return both;
  }

  // The results last until the next call.
  const StagedOutputs& solve(const State& tail, const State& head) {
    constexpr Index kMostRows = 100;
    const Lanes last_y = kNaN;
    const Report report{.outputs = &results_,
                        .targets = kLanes,
                        .last = {.first = {.y = doubles(&last_y)}},
                        .offset = 0};
    kernel_->solve(kPacks, {tail.data(), head.data(), kMostRows}, report);
    return results_;
  }
  const StagedOutputs& solve(const Table& table) {
    return solve(empty(), factor(table, 0, table.size()));
  }

 private:
  static constexpr Packs kPacks{0, 1};

  std::unique_ptr<Kernel> kernel_;
  StagedOutputs results_;
};

inline bool are_equal(LanesRef one, LanesRef other) { return !any(one != other); }

// False for NaN.
inline bool is_within(LanesRef found, LanesRef expected, double error) {
  return !any(!(abs(found - expected) < error));
}

inline Lanes lane_numbers() {
  return Lanes::build([](int lane) { return double(lane); });
}

}  // namespace lw
