// Which solver a system goes to. The sizes are rounded crossovers from two AVX2 cores, and
// benchmarks/test_lstsq.py times both sides of them.
#pragma once

#include "lstsq/lstsq.hpp"

namespace lw {

// Beyond this cost a call is worth releasing the GIL for, and a task worth handing to a thread.
inline constexpr double kSmallNanoseconds = 75e3;
// No small system has so many columns, nor so many entries.
inline constexpr Index kTooManySmallColumns = 64, kTooManySmallEntries = 150'000;

// Rough cost, for choosing threads.
double nanoseconds_to_solve(const System& system);

// Whether Python's checks would cost more than the solution.
bool is_small(const System& system, double rcond);

// Whether LAPACK is faster on one such system, or takes an `rcond` that we do not.
bool suits_lapack(const System& system, double rcond);

// Whether a stack of so many is faster with one system in each lane.
bool suits_lanes(const System& system, Index systems);

}  // namespace lw
