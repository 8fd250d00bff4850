#include "base/parallel.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "simd/underflow.hpp"

#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#endif

namespace lw {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPollInterval = std::chrono::milliseconds(50);
constexpr double kNanosecondsPerThread = 150e3;

struct Stopped {};

// What one thread knows of the loop that it serves.
struct Watch {
  const std::atomic<bool>& stop;
  void (*poll)();
  Clock::time_point next_poll;
};

thread_local Watch* watch = nullptr;

// On a virtual machine, Linux often starts a thread on its parent's busy core, and leaves it there
// for milliseconds. The thread must not end meanwhile, or the parent would be moved in its place.
void move_off_this_core([[maybe_unused]] std::thread& helper) {
#ifdef __linux__
  cpu_set_t allowed;
  const int core = sched_getcpu();
  if (core < 0 || sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  // The first moves it, unless there is no other core. The second lets it come back to an idle one.
  pthread_setaffinity_np(helper.native_handle(), sizeof(others), &others);
  pthread_setaffinity_np(helper.native_handle(), sizeof(allowed), &allowed);
#endif
}

class Loop {
 public:
  Loop(Index tasks, int threads) : shares_(threads) {
    for (int i = 0; i < threads; ++i) {
      shares_[i].next = tasks * i / threads;
      shares_[i].end = tasks * (i + 1) / threads;
    }
  }

  void run(const std::function<Worker()>& make_worker, void (*poll)()) {
    std::vector<std::thread> helpers;
    helpers.reserve(shares_.size() - 1);
    guarded(poll, [&] {
      start(helpers, make_worker);
      work(0, make_worker);
      std::unique_lock lock(mutex_);
      while (!changed_.wait_for(lock, kPollInterval, [&] { return done_ == helpers.size(); })) {
        lock.unlock();
        check_interrupt();
        lock.lock();
      }
    });
    for (std::thread& helper : helpers) helper.join();
    if (error_) std::rethrow_exception(error_);
  }

 private:
  struct alignas(64) Share {
    std::atomic<Index> next;
    Index end;
  };

  void start(std::vector<std::thread>& helpers, const std::function<Worker()>& make_worker) {
    const std::lock_guard until_placed(mutex_);
    try {
      for (std::size_t thread = 1; thread < shares_.size(); ++thread) {
        helpers.emplace_back([this, thread, &make_worker] {
          guarded(nullptr, [&] { work(thread, make_worker); });
          const std::lock_guard lock(mutex_);
          ++done_;
          changed_.notify_one();
        });
        move_off_this_core(helpers.back());
      }
    } catch (const std::system_error&) {
      // The system allows no more threads. Those that run take over the other shares.
    }
  }

  void work(std::size_t thread, const std::function<Worker()>& make_worker) {
    const Worker worker = make_worker();
    for (std::size_t i = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(thread + i) % shares_.size()];
      for (Index task; (task = share.next++) < share.end;) {
        check_interrupt();
        worker(task);
      }
    }
  }

  template <class Body>
  void guarded(void (*poll)(), Body body) {
    Watch inner{stop_, poll, Clock::now() + kPollInterval};
    Watch* const outer = std::exchange(watch, &inner);
    try {
      body();
    } catch (const Stopped&) {
    } catch (...) {
      if (!stop_.exchange(true)) error_ = std::current_exception();
    }
    watch = outer;
  }

  std::vector<Share> shares_;
  std::atomic<bool> stop_ = false;
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t done_ = 0;
};

// A count that threads can wait for.
class Tally {
 public:
  void add() {
    const std::lock_guard lock(mutex_);
    ++count_;
    changed_.notify_all();
  }

  // It throws if the loop is to stop.
  void wait_for(Index count) {
    // Most waits are shorter than it takes to wake a thread. Yielding would cost a whole time slice
    // beside a busy process.
    constexpr auto kLongestSpin = std::chrono::microseconds(100);
    const auto spin_end = Clock::now() + kLongestSpin;
    check_interrupt();
    while (count_ < count) {
      if (Clock::now() < spin_end) continue;
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, kPollInterval, [&] { return count_ >= count; });
      lock.unlock();
      check_interrupt();
    }
  }

 private:
  std::atomic<Index> count_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace

Threads Threads::for_work(double nanoseconds) const {
  return {int(std::clamp(nanoseconds / kNanosecondsPerThread, 1.0, double(count))), poll};
}

bool Threads::are_worthwhile(double nanoseconds) {
  return nanoseconds >= 2 * kNanosecondsPerThread;
}

void run_on_threads(Index tasks, Threads threads, const std::function<Worker()>& make_worker) {
  Loop(tasks, int(std::min<Index>(threads.count, tasks))).run(make_worker, threads.poll);
}

void parallel_stages(std::span<const Index> tasks, Threads threads,
                     const std::function<StageWorker()>& make_worker) {
  // Tasks are counted over all stages.
  std::atomic<Index> begun = 0;
  Tally ended;
  const auto work = [&](const StageWorker& worker) {
    Index next = begun++, first = 0;
    for (int stage = 0; stage < std::ssize(tasks); first += tasks[stage++]) {
      for (; next < first + tasks[stage]; next = begun++) {
        ended.wait_for(first);
        worker(stage, next - first);
        ended.add();
      }
    }
  };
  const Index most_at_once = std::min<Index>(threads.count, std::ranges::max(tasks));
  parallel_for(most_at_once, threads,
               [&] { return [&work, worker = make_worker()](Index) { work(worker); }; });
}

void check_interrupt() {
  Watch* const current = watch;
  if (!current) return;
  if (current->stop.load(std::memory_order_relaxed)) throw Stopped{};
  if (current->poll && Clock::now() >= current->next_poll) {
    // A signal handler may call the core, and that call is no part of this loop.
    const FlushToZero for_signal_handlers(false);
    watch = nullptr;
    current->poll();  // if it throws, the loop ends and restores the watch
    watch = current;
    current->next_poll = Clock::now() + kPollInterval;
  }
}

}  // namespace lw
