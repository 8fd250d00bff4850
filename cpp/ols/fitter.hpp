// Takes one regression after another through the stages:
//
//     ScaledRows  →  Factorisation  →  Solution  →  Fit  →  outputs
//     rows/          factor/           solve/               report/
//
// It serves `ols`, and rolling windows that are refitted. Targets of one sample that share their
// regressors and their gaps share the rows and the factorisation.
#pragma once

#include "ols/report/report.hpp"
#include "ols/report/row_results.hpp"
#include "ols/rows/target_reader.hpp"
#include "ols/solve/free_columns.hpp"
#include "ols/solve/wide_ridge.hpp"

namespace lw::ols {

inline constexpr Clusters kNoClusters;

class Fitter {
 public:
  // `fields` are all that will be reported. The panel and the clusters may change with the sample.
  Fitter(const Panel& panel, const Options& options, FieldSet fields,
         const Clusters& clusters = kNoClusters, const Absorbed* absorbed = nullptr);

  // `threads` share the passes over each of its fits.
  void set_sample(const Sample& sample, Threads threads = {});
  // A copy of the target, padded with NaN, which `load` then takes over.
  Lanes* read(Index target) { return reader_.read(panel_, sample_, target); }
  // Each of these comes after the one before, and what it returns lasts until the next `load`.
  const ScaledRows& load(Index target);
  // The fit has too few rows if `enough` is false, or if they cannot determine the coefficients.
  Fit solve(bool enough);
  // After this, fit_at no longer serves.
  void report(const Fit& fit, const Destination& destination, const RowPlanes& planes = {});

 private:
  // What the targets of `rows_` share.
  struct Shared {
    std::optional<Factorisation> qr;
    int y_exponent = 0;                             // that any restrictions of that are scaled for
    std::optional<bool> is_wide, has_free_columns;  // whether those solvers have the design
    SharedResults results;
  };

  bool has_gaps_of_rows(Index target, const Lanes* y);
  std::optional<Solution> solve_wide_ridge();
  std::optional<Solution> solve_on_free_columns();
  const Factorisation* find_factorisation();

  const Panel& panel_;
  const Options& options_;
  FieldSet fields_;
  const Clusters& clusters_;
  const Absorbed* absorbed_;
  Sample sample_;
  Threads threads_;
  std::unique_ptr<ScaledRows> rows_;
  Shared shared_;

  TargetReader reader_;
  Buffer presence_;  // 1 where the y that held rows were loaded with is finite
  RowMemory row_memory_;
  FactorMemory factor_memory_;
  ClusterMemory cluster_memory_;
  WideRidge wide_ridge_;
  FreeColumns free_columns_;
};

// Rough cost, for choosing threads.
inline double nanoseconds_to_fit(double rows, double regressors) {
  return 2000 + rows * (regressors + 2) * (2 + regressors / 8);
}

}  // namespace lw::ols
