#include "dense/refinement.hpp"

namespace lw {
namespace {

constexpr int kMostSteps = 60;
constexpr Index kPacksPerCheck = 1024;

}  // namespace

void Refinement::solve(const Design& design, const Lanes* y) {
  start(design, y);
  find_step(design);
  take_step(design);
  double previous = kInfinity;
  for (int steps = 0; steps < kMostSteps; ++steps) {
    find_gradient(design, y);
    const double size = find_step(design);
    if (!(size < previous)) {
      std::fill(step_.begin(), step_.end(), 0.0);
      break;
    }
    take_step(design);
    if (is_settled(design, size)) break;
    previous = size;
  }
  finish(design);
}

// Finds the total sum of squares, and in plain doubles the gradient at a flat line.
void Refinement::start(const Design& design, const Lanes* y) {
  const Index packs = design.packs(), size = design.kept.size();
  const Lanes* const weights = design.weights();
  const double origin = doubles(y)[design.heaviest_row];
  Lanes total_weight = 0.0, total = 0.0, centred = 0.0, squares = 0.0;
  for (Index i = 0; i < packs; ++i) {
    total_weight += weights[i];
    total = fma(weights[i], y[i] - origin, total);
  }
  const double mean = sum(total) / sum(total_weight), level = design.intercept() ? origin : 0;
  Lanes* const pulls = residuals_.reserve(packs);
  for (Index i = 0; i < packs; ++i) {
    const Lanes deviation = (y[i] - origin) - mean;
    centred = fma(weights[i] * deviation, deviation, centred);
    squares = fma(weights[i] * y[i], y[i], squares);
    pulls[i] = weights[i] * (y[i] - level);
  }
  tss = design.spans_constant || sum(centred) == 0 ? sum(centred) : sum(squares);
  y_norm_ = std::sqrt(sum(squares));

  coefficients.assign(size, {});
  if (design.intercept()) coefficients[0].high = level;
  gradient_.resize(size);
  for (Index k = 0; k < size; ++k) {
    const Lanes* const column = design.column(design.kept[k]);
    const Lanes shift = design.origin[design.kept[k]];
    Lanes dot = 0.0;
    for (Index i = 0; i < packs; ++i) dot = fma(column[i] - shift, pulls[i], dot);
    gradient_[k] = sum(dot);
  }
}

[[gnu::flatten]] void Refinement::find_gradient(const Design& design, const Lanes* y) {
  const Index size = design.kept.size();
  const auto low_column = [&](Index k) {
    return design.kept[k] == 0 ? nullptr : design.low_column(design.kept[k]);
  };
  sums_.assign(size, {});
  for (Index i = 0; i < design.packs(); ++i) {
    if (i % kPacksPerCheck == kPacksPerCheck - 1) check_interrupt();
    DoubleDouble<Lanes> residual{y[i]};
    for (Index k = 0; k < size; ++k) {
      const DoubleDouble<Lanes> negated{-coefficients[k].high, -coefficients[k].low};
      residual += design.column(design.kept[k])[i] * negated;
      if (const Lanes* low = low_column(k)) residual.low = fma(low[i], negated.high, residual.low);
    }
    residual = normalised(residual);
    residuals_.data()[i] = residual.high;
    const DoubleDouble<Lanes> pull = design.weights()[i] * residual;
    for (Index k = 0; k < size; ++k) {
      DoubleDouble<Lanes> term = design.column(design.kept[k])[i] * pull;
      if (const Lanes* low = low_column(k)) term.low = fma(low[i], pull.high, term.low);
      sums_[k] += term;
    }
  }

  DoubleDouble<double> of_ones;
  for (Index k = 0; k < size; ++k) {
    DoubleDouble<double> total;
    for (int lane = 0; lane < kLanes; ++lane) total += {sums_[k].high[lane], sums_[k].low[lane]};
    if (k == 0) of_ones = normalised(total);
    total += -design.origin[design.kept[k]] * of_ones;
    gradient_[k] = total.value();
  }
}

// Returns how far the step moves the weighted fitted values.
double Refinement::find_step(const Design& design) {
  const Index size = design.kept.size();
  turned_.assign(size, 0.0);
  step_.assign(size, 0.0);
  for (Index i = 0; i < size; ++i) {
    for (Index k = 0; k < size; ++k) turned_[k] += design.t[i * size + k] * gradient_[i];
  }
  double squares = 0;
  for (Index i = 0; i < size; ++i) {
    for (Index k = 0; k < size; ++k) step_[i] += design.t[i * size + k] * turned_[k];
    squares += turned_[i] * turned_[i];
  }
  return std::sqrt(squares);
}

void Refinement::take_step(const Design& design) {
  for (std::size_t k = 0; k < step_.size(); ++k) {
    coefficients[k] += {step_[k]};
    if (design.intercept())
      coefficients[0] += exact_product(-design.origin[design.kept[k]], step_[k]);
  }
  for (auto& coefficient : coefficients) coefficient = normalised(coefficient);
}

// Whether the next step would change no coefficient's float64 value.
bool Refinement::is_settled(const Design& design, double step_size) const {
  if (step_size <= kEpsilon * kEpsilon * y_norm_) return true;
  const Index size = design.kept.size();
  for (Index i = 0; i < size; ++i) {
    double reach = 0;
    for (Index k = 0; k < size; ++k) reach += abs(design.g[i * size + k]);
    if (reach * design.rounding * step_size > kEpsilon / 8 * abs(coefficients[i].high))
      return false;
  }
  return true;
}

// The last step is so small that plain doubles bring the residuals up to date.
void Refinement::finish(const Design& design) {
  Lanes squares = 0.0;
  for (Index i = 0; i < design.packs(); ++i) {
    Lanes change = 0.0;
    for (std::size_t k = 0; k < step_.size(); ++k) {
      const int j = design.kept[k];
      change = fma(design.column(j)[i] - design.origin[j], step_[k], change);
    }
    const Lanes residual = residuals_.data()[i] = residuals_.data()[i] - change;
    squares = fma(design.weights()[i] * residual, residual, squares);
  }
  sse = sum(squares);
}

}  // namespace lw
