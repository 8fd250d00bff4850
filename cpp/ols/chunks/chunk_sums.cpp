#include "ols/chunks/chunk_sums.hpp"

namespace lw::ols {

ChunkSums::ChunkSums(const Options& options, int columns)
    : intercept(options.intercept),
      columns(columns),
      r(Index{columns + 1} * (columns + 1)),
      peaks(columns) {
  transform.exponents.resize(columns);
  transform.origin.resize(columns);
  misfit.clear(columns);
  for (ScoreSums* sums : {&scores, &coefficient_scores})
    sums->squares.emplace_back(is_sandwich(options.cov) ? Index{columns} * columns : 0);
}

void ChunkSums::for_each_number(auto visit) {
  const auto each = [&](auto&... numbers) { (visit(numbers), ...); };
  each(counts.nobs, counts.weighted_rows, counts.effective_rows, counts.has_wide_weights);
  each(transform.y_exponent, transform.root_weight_exponent, transform.y_origin,
       transform.heaviest_root);
  each(lightest_root, y_varies, is_measured, misfit.sse.high, misfit.sse.low);
  Moments<double>& moments = residual_sums.moments;
  each(residual_sums.squares.high, residual_sums.squares.low, moments.count, moments.first,
       moments.second, moments.third, scores.has_little_room);
  for (int j = 0; j < columns; ++j) {
    each(transform.exponents[j], transform.origin[j], misfit.pulls[j].high, misfit.pulls[j].low);
    Peak<double>& peak = peaks[j];
    each(peak.top.size, peak.top.weighted, peak.next.size, peak.next.weighted, peak.has_zero);
  }
  // Rows of leverage 1 are orthonormal, so there is room for all of them.
  std::size_t unmeasured = std::min(scores.unmeasured_rows.size(), scores.squares[0].size());
  visit(unmeasured);
  scores.unmeasured_rows.resize(scores.squares[0].size());
  for (std::vector<double>* numbers :
       {&r, &scores.squares[0], &coefficient_scores.squares[0], &scores.unmeasured_rows}) {
    for (double& number : *numbers) visit(number);
  }
  scores.unmeasured_rows.resize(unmeasured);
  coefficient_scores.has_little_room = scores.has_little_room;
}

Index ChunkSums::size() const {
  Index count = 0;
  ChunkSums(*this).for_each_number([&](auto&) { ++count; });
  return count;
}

void ChunkSums::write(double* to) const {
  ChunkSums(*this).for_each_number([&](auto& number) { *to++ = double(number); });
}

void ChunkSums::read(const double* from) {
  for_each_number([&]<class Number>(Number& number) { number = Number(*from++); });
}

void ChunkSums::add_to(Triangle& triangle, bool with_y) const {
  triangle.add_rows(with_y ? columns + 1 : columns,
                    [&](Index place, Index first, Index count, double* to) {
                      for (Index i = 0; i < count; ++i) to[i] = entry(first + i, place);
                    });
}

void ChunkSums::take_triangle(const Triangle& triangle) {
  std::copy_n(triangle.data(), Index{columns} * (columns + 1), r.begin());
  entry(columns, columns) = std::sqrt(triangle.leftover(columns));
}

// Of a weighted column about zero, roughly, and in the stored units.
double ChunkSums::size_of(int place) const {
  const bool is_y = place == columns;
  const double origin =
      is_y ? transform.y_origin : transform.origin[column_at(place, columns, intercept)];
  double size = abs(origin) * transform.heaviest_root;
  for (Index i = 0; i <= place; ++i) size = max(abs(entry(i, place)), size);
  return size;
}

// Gives the triangle other units and another origin.
void ChunkSums::move_to(const Transform& other) {
  const int of_roots = transform.root_weight_exponent - other.root_weight_exponent;
  for (int place = 0; place <= columns; ++place) {
    const bool is_y = place == columns;
    const int j = column_at(place, columns, intercept);
    const int exponent = is_y ? transform.y_exponent - other.y_exponent
                              : transform.exponents[j] - other.exponents[j];
    for (Index i = 0; i <= place; ++i)
      entry(i, place) = std::ldexp(entry(i, place), exponent + of_roots);
    const double origin = std::ldexp(is_y ? transform.y_origin : transform.origin[j], exponent);
    const double shift = origin - (is_y ? other.y_origin : other.origin[j]);
    if (intercept && place > 0) entry(0, place) += entry(0, 0) * shift;
    if (is_y) y_varies = y_varies || shift != 0;
  }
  lightest_root = std::ldexp(lightest_root, of_roots);
  transform = other;
}

void ChunkSums::merge_factor(ChunkSums later) {
  RowCounts both = counts;
  both.nobs = both.effective_rows = counts.nobs + later.counts.nobs;
  both.weighted_rows += later.counts.weighted_rows;
  const auto heaviest_root = [](const ChunkSums& sums) {
    if (sums.counts.weighted_rows == 0) return 0.0;
    return std::ldexp(sums.transform.heaviest_root, sums.transform.root_weight_exponent);
  };
  if (heaviest_root(later) > heaviest_root(*this)) std::swap(*this, later);
  counts = both;
  if (later.counts.weighted_rows == 0) return;

  // The heavier chunk gives the origin, and each column takes the scale of its larger part.
  Transform common = transform;
  const int of_roots = later.transform.root_weight_exponent - transform.root_weight_exponent;
  const auto widen = [&](int place, int& exponent, int later_exponent, double& origin) {
    if (later.size_of(place) == 0) return;
    const int needed = later_exponent + of_roots;
    const int chosen = size_of(place) == 0 ? needed : std::max(exponent, needed);
    origin = std::ldexp(origin, exponent - chosen);
    exponent = chosen;
  };
  for (int place = 0; place < columns; ++place) {
    const int j = column_at(place, columns, intercept);
    if (j > 0) widen(place, common.exponents[j], later.transform.exponents[j], common.origin[j]);
  }
  widen(columns, common.y_exponent, later.transform.y_exponent, common.y_origin);
  move_to(common);
  later.move_to(common);

  y_varies = y_varies || later.y_varies;
  lightest_root = min(lightest_root, later.lightest_root);
  counts.has_wide_weights = std::pow(lightest_root / transform.heaviest_root, 2) < kWideWeights;
  Triangle triangle;
  triangle.reset(columns, columns + 1, Method::kAuto);
  add_to(triangle, true);
  later.add_to(triangle, true);
  take_triangle(triangle);
}

void ChunkSums::merge(const ChunkSums& later) {
  assert(is_measured == later.is_measured);
  if (!is_measured) return merge_factor(later);
  misfit.merge(later.misfit, kEveryLane);
  residual_sums.merge(later.residual_sums, kEveryLane);
  scores.merge(later.scores);
  coefficient_scores.merge(later.coefficient_scores);
  for (int j = 0; j < columns; ++j) peaks[j].merge(later.peaks[j]);
}

}  // namespace lw::ols
