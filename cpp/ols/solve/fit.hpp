// The fourth stage: a solution in the user's units, and whether it can be trusted.
#pragma once

#include "linalg/minimum_norm.hpp"
#include "model/outputs.hpp"
#include "ols/solve/refinement.hpp"

namespace lw::ols {

struct Fit {
  const RowPasses& rows;
  Status status = kTooFew;
  // The rest is for a fit that exists.
  const Factorisation* qr = nullptr;
  Solution solution{};
  // By column, in true units. The dropped columns have zeros.
  std::vector<DoubleDouble<double>> coefficients{};
  std::optional<MinimumNorm> shortening{};  // of a singular fit, under Singular::kMinNorm

  bool exists() const { return status == kOk || status == kSingular; }
  // As a double that is within any bounds, or NaN without a fit.
  double coefficient(int column) const;
  // One of the dependences, in the units of the reported coefficients.
  std::vector<double> null_vector(std::size_t index) const;
  // In the stored units; see steps.hpp.
  double squared_terms() const;
};

Fit to_user_units(const RowPasses& rows, const Factorisation& qr, Solution solution);

// Whether there are rows enough to determine the coefficients.
bool has_enough_rows(const RowPasses& rows);

// Takes the second stage as the restrictions ask for it, with a pass over the rows. `start` is
// that of factorise_within_bounds.
std::optional<Factorisation> factorise_rows(const RowPasses& rows, FactorMemory& memory,
                                            std::span<const double> start = {});

}  // namespace lw::ols
