// Writes the results of single windows, apart from any kernel.
#pragma once

#include "ols/fitter.hpp"
#include "rolling/job.hpp"

namespace lw {

// Each method is for the window that ends at `position`, and does nothing unless it is reported.
class Refitter {
 public:
  explicit Refitter(const RollingJob& job)
      : job_(job), fitter_(job.panel, job.model, job.outputs.fields) {}

  // Fits it anew with the solver of `ols`, for some of the targets.
  void run(Index position, Index first_target, Index end_target);
  // Turns the fit that a kernel wrote, if it had enough rows, into kOutOfRange.
  void give_up(Index position, Index target);
  // Turns only what depends on `cov` into NaN.
  void erase_errors(Index position, Index target);

 private:
  bool locate(Index position);
  void erase(FieldSet fields, Index offset) const;
  void report_later_row(Index i, Index target, ols::RowFit fit) const;
  const double* relevance(Index start, Index last);

  const RollingJob& job_;
  ols::Fitter fitter_;
  std::vector<double> relevance_;
  // Set by locate: the window's slot, and the first later row that it predicts, and their slots.
  Index slot_ = kNowhere, first_later_ = 0;
  std::vector<Index> later_slots_;
};

// For Sweep::kRefits.
void refit(const RollingJob& job, Threads threads);

}  // namespace lw
