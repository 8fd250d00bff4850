// Singular values that may be only the rounding of a tall factor.
//
// Each block of rows rounds all of the triangle, so the least singular value of dependent columns
// grows with the rows. It passes SciPy's cutoff, one epsilon, at some hundreds of them. Such a
// value is measured again on the rows themselves.
#include "base/double_double.hpp"
#include "lstsq/lstsq.hpp"

namespace lw {

// It is several times the usual. Within a block, the roundings of a constant column or a dummy all
// lean one way. Those of the blocks do not.
double rounding_of_factor(Index rows, Method method) {
  const double blocks = double(rows) / Triangle::kBlockRows;
  const double within_block = min(blocks, 2.0) * (method == Method::kAuto ? 4 : 24);
  return kEpsilon * (1 + within_block + std::sqrt(blocks));
}

double LeastSquares::rounding_of_factor() const {
  return rows_ > columns_ ? lw::rounding_of_factor(rows_, method_) : 0;
}

bool LeastSquares::has_clear_rank(const TriangleView& r, double squares_of_inverse) const {
  double squares = 0;
  for (Index i = 0; i < r.size; ++i) {
    const Index first = r.is_lower ? 0 : i;
    const Index end = r.is_lower ? i + 1 : r.size;
    double of_row = 0;
    for (Index j = first; j < end; ++j) of_row += r(i, j) * r(i, j);
    squares += of_row;
  }
  return lw::has_clear_rank(squares, squares_of_inverse, rcond_, rounding_of_factor());
}

// How many of the first `rank` values are in doubt. A dependence leaves a gap above them. Where the
// values only fade away there is no true rank to find, and the search is slow.
Index LeastSquares::count_doubtful(Index rank) const {
  Index sure = rank;
  while (sure > 1 && values_[sure - 1] < rounding_of_factor() * values_[0]) --sure;
  return sure < rank && values_[sure - 1] > 100 * values_[sure] ? rank - sure : 0;
}

// A singular vector v is itself off by rounding, toward the vectors that are not in doubt. So its
// value is what those leave of a·v, which is found in double-double.
void LeastSquares::measure_again(const Svd& svd) {
  const Index rank = count_rank(), doubtful = count_doubtful(rank), sure = rank - doubtful;
  if (doubtful == 0) return;

  SlabbedQr with_images;
  with_images.factor(shape_with(doubtful, false), threads_,
                     [&](Index column, Index first, Index count, double* to) {
                       if (column < columns_) return fill(column, first, count, to);
                       check_interrupt();
                       const Index packs = packs_for(count);
                       std::vector<Lanes> entries(packs, 0.0);
                       std::vector<DoubleDouble<Lanes>> sums(packs);
                       for (Index j = 0; j < columns_; ++j) {
                         fill(j, first, count, doubles(entries.data()));
                         const Lanes multiple = svd.v(j, sure + column - columns_);
                         for (Index i = 0; i < packs; ++i)
                           sums[i] += exact_product(entries[i], multiple);
                       }
                       for (Index i = 0; i < packs; ++i) entries[i] = sums[i].value();
                       std::copy_n(doubles(entries.data()), count, to);
                     });

  const Triangle& images = with_images.triangle();
  std::vector<double> sides(columns_ * doubtful), squares(doubtful);
  for (Index k = 0; k < doubtful; ++k) {
    squares[k] = images.leftover(columns_ + k);
    for (Index i = 0; i < columns_; ++i) sides[i * doubtful + k] = images(i, columns_ + k);
  }
  svd.solve(sure, doubtful, sides.data(), squares.data());
  // The solver drops values from the end, so they must stay in order.
  for (Index k = rank - 1; k >= sure && std::sqrt(squares[k - sure]) <= rcond_ * values_[0]; --k)
    values_[k] = max(std::sqrt(squares[k - sure]), k + 1 < columns_ ? values_[k + 1] : 0.0);
}

}  // namespace lw
