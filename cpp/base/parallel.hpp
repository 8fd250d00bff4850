// The parallel loop. Its threads have left it before it returns; see helpers.hpp.
#pragma once

#include <functional>
#include <span>

#include "simd/lanes.hpp"

namespace lw {

struct Threads {
  int count = 1;
  // Run now and then on the calling thread. It throws to stop the work.
  void (*poll)() = nullptr;

  // No more threads than a job of about `nanoseconds` repays for starting.
  Threads for_work(double nanoseconds) const;
  // Whether such a job repays a second one.
  static bool are_worthwhile(double nanoseconds);
};

using Worker = std::function<void(Index task)>;

// The part of parallel_for that starts threads, or polls.
void run_on_threads(Index tasks, Threads threads, const std::function<Worker()>& make_worker);

// Runs every task below `tasks`. Each thread calls `make_worker` once, to own its scratch memory,
// and begins on its own run of neighbouring tasks, so that threads fault in different pages.
// The first exception stops all threads and is rethrown.
template <class MakeWorker>
void parallel_for(Index tasks, Threads threads, MakeWorker make_worker) {
  if (tasks <= 0) return;
  if (threads.count > 1 || threads.poll)
    return run_on_threads(tasks, threads, std::ref(make_worker));
  // For a stream's tick, or within an outer loop, whose checks for Ctrl-C must go on.
  auto worker = make_worker();
  for (Index task = 0; task < tasks; ++task) worker(task);
}

using StageWorker = std::function<void(int stage, Index task)>;

// Several such loops, one after another, on threads that start only once. `tasks` has the number in
// each stage, and they are begun in order.
void parallel_stages(std::span<const Index> tasks, Threads threads,
                     const std::function<StageWorker()>& make_worker);

// Called every few milliseconds by a long task. Throws if its loop is to stop.
void check_interrupt();

}  // namespace lw
