// The last resort of a single fit: the rolling kernel's rotations, in double-double.
//
// Refinement measures its progress by the weighted fitted values, in which very light rows do not
// show. Rotations treat each row at its own scale, so a coefficient that only such rows determine
// keeps its digits. They take some fifty times as long.
#include "linalg/rotation.hpp"
#include "ols/factor/factorisation.hpp"
#include "ols/rows/scaled_rows.hpp"

namespace lw::ols {
namespace {

// A double-double that is always normalised, with the operations that Rotation asks for.
struct Wide {
  DoubleDouble<double> parts;

  Wide(double value = 0) : parts{value, 0} {}
  Wide(const DoubleDouble<double>& given) : parts(normalised(given)) {}

  friend Wide operator-(const Wide& a) { return DoubleDouble<double>{-a.parts.high, -a.parts.low}; }
  friend Wide operator+(Wide a, const Wide& b) {
    a.parts += b.parts;
    return a.parts;
  }
  friend Wide operator*(const Wide& a, const Wide& b) { return a.parts * b.parts; }
  friend Wide operator/(double a, const Wide& b) {
    const Wide first = a / b.parts.high;
    return first + fnma(first, b, a).parts.high / b.parts.high;
  }
  friend Wide select(bool mask, const Wide& a, const Wide& b) { return mask ? a : b; }
  friend bool operator>(const Wide& a, double b) { return a.parts.high > b; }
  friend Wide fma(const Wide& a, const Wide& b, const Wide& c) { return a * b + c; }
  friend Wide fnma(const Wide& a, const Wide& b, const Wide& c) { return -a * b + c; }
  friend Wide only(bool mask, const Wide& a) { return mask ? a : Wide(); }
};

// The factor of some columns and of y, which comes last in a row.
class WideFactor {
 public:
  explicit WideFactor(Index size) : size_(size), pivots_(size), g_(size * (size + 1)) {
    row.resize(size + 1);
  }

  // Takes `row`, and overwrites it.
  void add_row(Wide weight) {
    constexpr Index kWorkPerCheck = 100'000;
    work_ += size_ * size_ + 1;
    if (work_ > kWorkPerCheck) {
      check_interrupt();
      work_ = 0;
    }
    for (Index k = 0; k < size_; ++k) {
      Rotation<Wide> rotation;
      rotation.find(pivots_[k], weight, row[k]);
      for (Index j = k + 1; j <= size_; ++j) g(k, j) = rotation.apply(g(k, j), row[j]);
    }
    sse = fma(weight * row[size_], row[size_], sse);
  }

  std::vector<Wide> solve() {
    std::vector<Wide> solution(size_);
    for (Index k = size_ - 1; k >= 0; --k) {
      Wide rest = g(k, size_);
      for (Index j = k + 1; j < size_; ++j) rest = fnma(g(k, j), solution[j], rest);
      solution[k] = rest * pivots_[k].reciprocal;
    }
    return solution;
  }

  std::vector<Wide> row;
  Wide sse;

 private:
  Wide& g(Index i, Index j) { return g_[i * (size_ + 1) + j]; }

  Index size_, work_ = 0;
  std::vector<Pivot<Wide>> pivots_;
  std::vector<Wide> g_;
};

void add_restrictions(const Stacked& stacked, std::span<const int> kept, WideFactor& factor) {
  constexpr double kWeightOfConstraint = 0x1p90;  // at which its row holds to the last digit
  const auto& constraints = stacked.stacking.constraints;
  const Index size = std::ssize(kept);
  for (int c = 0; c < constraints.count(); ++c) {
    for (Index k = 0; k < size; ++k) factor.row[k] = constraints.rows.row(c)[kept[k]];
    factor.row[size] = constraints.sides[c];
    factor.add_row(kWeightOfConstraint * constraints.rows.weight(c));
  }
  for (Index k = 0; k < size; ++k) {
    for (Index j = 0; j <= size; ++j) factor.row[j] = j == k ? 1.0 : 0.0;
    factor.add_row(stacked.given.ridge[kept[k]]);
  }
}

// Heaviest first, so that no pivot grows by more than float64 can hold.
void add_by_weight(const Block<Lanes>& rows, Centred<double> kept, double level,
                   WideFactor& factor) {
  const double* const weights = doubles(rows.weights);
  std::vector<Index> order;
  for (Index i = 0; i < rows.packs * kLanes; ++i) {
    if (weights[i] > 0) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](Index i) { return weights[i]; });
  for (const Index i : order) {
    for (Index k = 0; k < kept.size(); ++k) {
      const int j = kept.columns[k];
      const double low = rows.low_columns ? doubles(rows.low_columns + j * rows.stride)[i] : 0;
      factor.row[k] = Wide(exact_sum(doubles(rows.column(j))[i], -kept.origin_of(k))) + low;
    }
    const double low = rows.low_y ? doubles(rows.low_y)[i] : 0;
    factor.row[kept.size()] = Wide(exact_sum(doubles(rows.y)[i], -level)) + low;
    factor.add_row(weights[i]);
  }
}

}  // namespace

std::optional<double> ScaledRows::solve_by_rotations(const Factorisation& qr,
                                                     DoubleDouble<double>* coefficients) const {
  if (!is_held()) {
    RowMemory memory;
    Lanes* const y = memory.y.reserve(packs_);
    source.sample.copy(source.panel.y, source.target, 0, source.sample.count, doubles(y));
    return ScaledRows(source, y, memory).solve_by_rotations(qr, coefficients);
  }
  const Centred<double> kept = centred(qr.rank.kept);
  const double level = intercept() ? transform.y_origin : 0;
  WideFactor factor(kept.size());
  if (qr.stacked) add_restrictions(*qr.stacked, kept.columns, factor);
  add_by_weight(whole_, kept, level, factor);

  std::vector<Wide> solution = factor.solve();
  if (intercept()) {
    solution[0] = solution[0] + level;
    for (Index k = 1; k < kept.size(); ++k)
      solution[0] = fnma(kept.origin_of(k), solution[k], solution[0]);
  }
  for (Index k = 0; k < kept.size(); ++k) coefficients[k] = solution[k].parts;
  return factor.sse.parts.high;
}

}  // namespace lw::ols
