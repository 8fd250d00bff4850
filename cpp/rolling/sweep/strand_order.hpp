// Which segments share the lanes of a StrandSweep, and in what order. All lanes take as long as the
// longest head and the longest tail among them. And a head that has been loaded serves again as the
// next tail only if that is so in every lane.
#pragma once

#include <map>

#include "rolling/sweep/strand_sweep.hpp"

namespace lw {

class StrandOrder {
 public:
  StrandOrder(const RollingJob& job, const Plan& plan, Kernel& general_kernel)
      : sweep_(job, plan, general_kernel), job_(job), plan_(plan.strands) {}

  // All of the targets, in the reported segments of a run, but for those that go in stretches.
  void run(const SegmentRun& run);

 private:
  // Consecutive segments that one lane takes in turn, for one target.
  struct Chain {
    Segment segment;  // the next one
    Index end, target;

    Index rows() const { return end - segment.edge; }
  };
  // Chains that suit each other have equal shapes, and sort beside those that suit them next best.
  struct Shape {
    bool has_tail;
    Index rows;   // rounded
    Index block;  // of a clock

    auto operator<=>(const Shape&) const = default;
  };

  void run_waiting();
  void shelve(const Segment& first, Index end);
  Shape shape_of(const Segment& first, Index end) const;
  void run_chains(std::vector<Chain>& chains);

  StrandSweep sweep_;
  const RollingJob& job_;
  const StrandPlan& plan_;
  std::vector<Segment> waiting_;                 // of long groups
  std::map<Shape, std::vector<Chain>> shelves_;  // of short ones, until they fill the lanes
};

}  // namespace lw
