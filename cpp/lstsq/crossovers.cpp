#include "lstsq/crossovers.hpp"

namespace lw {
namespace {

// Where the longer side is at least so many times the shorter, the QR is most of the work, and ours
// is the faster at any size.
constexpr Index kOblongReal = 4, kOblongComplex = 8;
// Otherwise LAPACK wins once the shorter side is above these.
constexpr Index kLargestReal = 512, kLargestWithoutValues = 2000, kLargestComplex = 256;

// Larger systems leave the nearest caches, and fill the lanes with their own rows. A pseudo-inverse
// does so sooner, since it keeps its reflections and needs no singular values.
constexpr Index kMostColumnsInLanes = 32, kMostRowsInLanes = 400, kMostRowsToInvertInLanes = 80;
constexpr Index kMostEntriesInLanes = 8192;

}  // namespace

double nanoseconds_to_solve(const System& system) {
  constexpr double kOverhead = 300, kComplexOverReal = 3.5;
  const double reflections = double(std::min(system.rows, system.columns));
  // A pseudo-inverse has no sides. Its product with Q costs as much as twice its columns would.
  const Index sides = system.sides > 0 ? system.sides : 2 * system.columns;
  const double entries = double(system.rows) * double(system.columns + sides);
  const double of_real = entries * (0.5 + reflections / 8);
  return kOverhead + (system.complex ? kComplexOverReal * of_real : of_real);
}

bool is_small(const System& system, double rcond) {
  if (system.rows == 0 || system.columns == 0 || rcond < kLeastRcond) return false;
  return system.columns < kTooManySmallColumns && nanoseconds_to_solve(system) <= kSmallNanoseconds;
}

bool suits_lapack(const System& system, double rcond) {
  if (rcond < kLeastRcond) return true;
  const auto [shorter, longer] = std::minmax(system.rows, system.columns);
  if (longer >= shorter * (system.complex ? kOblongComplex : kOblongReal)) return false;
  if (system.complex) return shorter > kLargestComplex;
  return shorter > (system.needs_values ? kLargestReal : kLargestWithoutValues);
}

bool suits_lanes(const System& system, Index systems) {
  if (systems < kLanes / 2) return false;
  if (system.columns == 0 || system.rows < system.columns) return false;
  const Index most_rows = system.sides > 0 ? kMostRowsInLanes : kMostRowsToInvertInLanes;
  return system.columns <= kMostColumnsInLanes && system.rows <= most_rows &&
         system.rows * (system.columns + system.sides) <= kMostEntriesInLanes;
}

}  // namespace lw
