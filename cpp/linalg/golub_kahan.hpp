// Golub and Kahan's SVD of a square, row-major matrix, without forming U or V: a Householder
// reduction to a bidiagonal, then implicit QR sweeps. Most fits need only the values, for which
// Eigen's SVD would cost more than all the rest.
#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "linalg/reflector.hpp"

namespace lw {

class GolubKahan {
 public:
  // The rotations of one step of a sweep, on rows or columns `at` and `at + 1`.
  struct Step {
    Index at;
    double right_c, right_s, left_c, left_s;
  };

  // Writes `size` singular values, descending. The largest entry must be within 1e±60, or zero.
  // Values far below `cutoff` times the largest are only known to be so.
  // `solve` needs the steps, which take memory of seven times the matrix. Unless this
  // `keeps_steps`, that finds them again.
  void compute(const double* matrix, Index size, Index stride, double cutoff, bool keeps_steps,
               double* values);

  // The same, but without steps, for the real form of a complex matrix; see Reflections. Each value
  // comes twice. Returns false if they did not converge.
  bool compute_complex(const double* matrix, Index size, Index stride, double cutoff,
                       double* values);

  // In place of those, for a few values of a large matrix: `reduce`, and then either of the others.
  void reduce(const double* matrix, Index size, Index stride);
  Index count_at_least(double least) const;
  double value(Index place) const;  // from the largest

  Threads threads;  // for a large matrix. They change no bit

  // After `compute`: turns the `sides` columns of `x` into minimum-norm solutions, from the largest
  // `rank` singular values. Adds what is left of each to `residuals`. Returns false, and changes
  // nothing, if the sweeps did not converge.
  bool solve(Index rank, Index sides, double* x, double* residuals);

 private:
  double& entry(Index i, Index j) const { return doubles(work_.data() + i * packs_)[j]; }
  double* diagonal() const { return results_; }
  double* above() const { return results_ + packs_ * kLanes; }
  Reflector* left() const { return reinterpret_cast<Reflector*>(results_ + 2 * packs_ * kLanes); }
  Reflector* right() const { return left() + size_; }
  double* swept() const { return results_ + 6 * packs_ * kLanes; }  // the values, signed
  bool sweep(bool keeps_steps);
  void solve_sides(double least, Index sides, double* x, double* residuals) const;
  template <class V>
  void reduce_as(Index size, auto pack_at);

  Index size_ = 0, packs_ = 0;
  double cutoff_ = 0;
  bool can_solve_ = false, has_steps_ = false;
  Buffer work_;
  double* results_ = nullptr;  // in that, after the matrix
  std::vector<Step> steps_;
};

}  // namespace lw
