// Least squares within bounds, working on the free columns only (Lawson and Hanson, 1974; with two
// bounds, Stark and Parker, 1995).
//
// Slopes start held, except those of a small triangle. It frees the one that pulls hardest, walks
// toward the best fit of the free ones, and holds any that meets a bound on the way. Their QR is
// updated as they come and go.
// BoundedFit is the slower way that also takes constraints and dependent columns, in lanes.
#pragma once

#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "linalg/triangular.hpp"

namespace lw {

class ActiveSet {
 public:
  // fill(column, to) writes one. The slopes and bounds below are those of the columns as given.
  template <class Fill>
  void set_matrix(Index rows, Index columns, Fill fill) {
    resize(rows, columns);
    for (Index j = 0; j < columns; ++j) fill(j, doubles(column(j)));
    normalise();
  }

  // Of a column, or 1 if it is all zeros.
  double norm(Index j) const { return norms_[j]; }

  // `z` has an entry for each row, and an error of up to `z_error` in norm. A first column without
  // bounds stays the first of the free ones. Returns false if the slopes did not settle.
  bool solve(const double* z, double z_error, const double* low, const double* high);
  // The same, where the matrix is an upper triangle that is far from singular.
  bool solve_triangle(const double* z, double z_error, const double* low, const double* high);
  // The same for another `z`, from the last slopes.
  bool solve_again(const double* z);

  // The rest is for after those.
  // Holds each free slope that is within so many times the fit's rounding of a bound.
  void hold_near_bounds(double roundings);
  std::span<const Index> free_columns() const { return free_; }
  bool is_free(Index j) const { return is_free_[j]; }
  double slope(Index j) const { return is_free_[j] ? slopes_[j] / norms_[j] : held_at_[j]; }
  // The triangle of the free columns, in their order.
  double r(Index i, Index k) const { return r_[k * most_free_ + i] * norms_[free_[k]]; }
  // Whether the free slopes' terms are far larger than z, as after a step along a dependence.
  bool terms_cancel() const;
  // Whether the error of z is too small to have decided that any slope is held.
  bool are_pulls_clear() const;

  // Whether other slopes within the bounds give fitted values that differ by less than `tolerance`
  // times the step to them, on unit columns.
  enum class Uniqueness { kUnique, kNotUnique, kUnclear };
  Uniqueness find_uniqueness(double tolerance);

 private:
  Lanes* column(Index j) const { return columns_.data() + j * packs_; }
  Lanes* q(Index k) const { return q_.data() + k * packs_; }
  double& entry(Index i, Index k) { return r_[k * most_free_ + i]; }
  Index free_count() const { return std::ssize(free_); }

  bool is_inside(Index j) const { return low_[j] < slopes_[j] && slopes_[j] < high_[j]; }

  void take_z(const double* z);
  void start_held(const double* z, double z_error, const double* low, const double* high);
  void free_triangle();
  bool settle();
  void resize(Index rows, Index columns);
  void normalise();
  void find_residuals();
  void find_pulls();
  Index strongest_pull(double least) const;
  double remove_free_span(Lanes* vector, double* multiples, int passes = 2) const;
  void solve_free(double* values) const;
  enum class Trial { kFreed, kNoGain, kTooNear };
  Trial try_freeing(Index j);
  void note_freed(Index j);
  void hold(Index place, bool at_low);
  void walk();
  void note_room(Index j);

  Index rows_ = 0, count_ = 0, packs_ = 0, most_free_ = 0;
  Buffer columns_, transposed_, q_, vectors_;
  Lanes *z_ = nullptr, *residuals_ = nullptr, *pulls_ = nullptr;
  Lanes* inward_ = nullptr;        // the size of each pull that a held slope may follow
  std::vector<double> norms_, r_;  // the second by column
  const double *given_low_ = nullptr, *given_high_ = nullptr;
  std::vector<double> low_, high_, slopes_;  // on unit columns
  std::vector<double> held_at_;              // as given
  std::vector<double> step_;
  std::vector<Index> free_;
  std::vector<char> is_free_;
  // 1 for a held slope that may go that way, and else 0. They are padded to whole packs.
  std::vector<double> may_rise_, may_fall_;
  double z_norm_ = 0, z_error_ = 0, noise_ = 0;
};

}  // namespace lw
