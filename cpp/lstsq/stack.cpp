#include "lstsq/stack.hpp"

#include <cassert>

#include "base/paths.hpp"
#include "lstsq/crossovers.hpp"
#include "lstsq/in_lanes.hpp"

namespace lw {
namespace {

// Only the addresses differ between the systems of a stack.
void point_at(const Stack& stack, Index i, System& system) {
  Index a = 0;
  Index b = 0;
  Index weights = 0;
  for (Index k = std::ssize(stack.axes) - 1; k >= 0; --k) {
    const Stack::Axis& axis = stack.axes[k];
    Index place = i;
    if (k > 0) {  // the first axis takes what is left, which spares most stacks a division
      place = i % axis.length;
      i /= axis.length;
    }
    a += place * axis.a_stride;
    b += place * axis.b_stride;
    weights += place * axis.weights_stride;
  }
  system.a.data = stack.first.a.data + a;
  system.b.data = stack.first.b.data + b;
  system.root_weights.data = stack.first.root_weights.data + weights;
}

// What one thread needs. Results is StackSolutions or StackInverses.
template <class Results>
class StackSolver {
 public:
  StackSolver(const Stack& stack, double rcond, Method method, const Results& results)
      : stack_(stack), results_(results), alone_(rcond, method), in_lanes_(rcond) {
    systems_.fill(stack.first);
  }

  void solve_alone(Index i, Threads threads) {
    point_at(stack_, i, systems_[0]);
    results_.ranks[i] =
        std::int32_t(alone_.solve(systems_[0], results_.of(i, stack_.first), threads));
  }

  void solve_in_lanes(Index begin, Index count) {
    assert(count > 0 && count <= kLanes);
    std::array<decltype(Results::first), kLanes> of_lanes;
    for (Index lane = 0; lane < kLanes; ++lane) {
      const Index i = begin + std::min(lane, count - 1);  // the last one fills spare lanes
      point_at(stack_, i, systems_[lane]);
      of_lanes[lane] = results_.of(i, stack_.first);
    }
    const Mask is_solved = in_lanes_.solve(systems_, of_lanes);
    if (any(is_solved)) note_path<"stacks in lanes">();
    for (int lane = 0; lane < count; ++lane) {
      if (is_solved[lane]) {
        results_.ranks[begin + lane] = std::int32_t(stack_.first.columns);
      } else {
        solve_alone(begin + lane, {});
      }
    }
  }

 private:
  const Stack& stack_;
  Results results_;
  LeastSquares alone_;
  LeastSquaresInLanes in_lanes_;
  std::array<System, kLanes> systems_;
};

template <class Results>
void solve_each(const Stack& stack, double rcond, Method method, const Results& results,
                Threads threads) {
  const Index systems = stack.size();
  const bool in_lanes = method == Method::kAuto && suits_lanes(stack.first, systems);
  const Index at_once = in_lanes ? kLanes : 1;
  const Index turns_per_task = Index(kSmallNanoseconds / nanoseconds_to_solve(stack.first)) + 1;
  const Index per_task = turns_per_task * at_once;
  threads = threads.for_work(nanoseconds_to_solve(stack));
  // The threads share out the systems, or else the rows of the only one.
  const Threads within = systems == 1 ? threads : Threads{};

  parallel_for((systems + per_task - 1) / per_task, threads, [&] {
    const auto solver = std::make_shared<StackSolver<Results>>(stack, rcond, method, results);
    return [&, solver](Index task) {
      const Index end = std::min(systems, (task + 1) * per_task);
      for (Index i = task * per_task; i < end; i += at_once) {
        if (in_lanes) {
          solver->solve_in_lanes(i, std::min(at_once, end - i));
        } else {
          solver->solve_alone(i, within);
        }
      }
    };
  });
}

}  // namespace

Index Stack::size() const {
  Index systems = 1;
  for (const Axis& axis : axes) systems *= axis.length;
  return systems;
}

double nanoseconds_to_solve(const Stack& stack) {
  return double(stack.size()) * nanoseconds_to_solve(stack.first);
}

void solve_stack(const Stack& stack, double rcond, Method method, const StackSolutions& solutions,
                 Threads threads) {
  solve_each(stack, rcond, method, solutions, threads);
}

void invert_stack(const Stack& stack, double rcond, const StackInverses& inverses,
                  Threads threads) {
  solve_each(stack, rcond, Method::kAuto, inverses, threads);
}

}  // namespace lw
