#include "base/parallel.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <utility>
#include <vector>

#include "base/helpers.hpp"
#include "simd/underflow.hpp"

namespace lw {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPollInterval = std::chrono::milliseconds(50);
// Most waits are shorter than it takes to wake a thread. Yielding would cost a whole time slice
// beside a busy process.
constexpr auto kLongestSpin = std::chrono::microseconds(100);
constexpr double kNanosecondsPerThread = 150e3;

struct Stopped {};

// What one thread knows of the loop that it serves.
struct Watch {
  const std::atomic<bool>& stop;
  void (*poll)();
  Clock::time_point next_poll;
};

thread_local Watch* watch = nullptr;

class Loop {
 public:
  Loop(Index tasks, int threads) : shares_(threads) {
    for (int i = 0; i < threads; ++i) {
      shares_[i].next = tasks * i / threads;
      shares_[i].end = tasks * (i + 1) / threads;
    }
  }

  void run(const std::function<Worker()>& make_worker, void (*poll)()) {
    std::vector<Errand> errands;
    errands.reserve(shares_.size() - 1);
    guarded(poll, [&] {
      start(errands, make_worker);
      work(0, make_worker);
      wait_for_helpers();
    });
    {  // After an error they have yet to stop. The lock also waits for the last to let go of it.
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return busy_ == 0; });
    }
    if (error_) std::rethrow_exception(error_);
  }

 private:
  struct alignas(64) Share {
    std::atomic<Index> next;
    Index end;
  };

  void start(std::vector<Errand>& errands, const std::function<Worker()>& make_worker) {
    const std::lock_guard until_placed(mutex_);
    try {
      for (std::size_t thread = 1; thread < shares_.size(); ++thread) {
        const auto share_work = [this, thread, &make_worker] {
          guarded(nullptr, [&] { work(thread, make_worker); });
        };
        errands.push_back({.work = share_work, .sign_off = sign_off, .sender = this});
        send_helper(errands.back());
        ++busy_;
      }
    } catch (const std::system_error&) {
      // The system allows no more threads. Those that run take over the other shares.
    }
  }

  static void sign_off(void* sender) {
    Loop& loop = *static_cast<Loop*>(sender);
    const std::lock_guard lock(loop.mutex_);
    --loop.busy_;
    loop.changed_.notify_one();
  }

  void wait_for_helpers() {
    const auto spin_end = Clock::now() + kLongestSpin;
    while (busy_ > 0) {
      if (Clock::now() < spin_end) continue;
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, kPollInterval, [&] { return busy_ == 0; });
      lock.unlock();
      check_interrupt();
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
  std::atomic<std::size_t> busy_ = 0;  // helpers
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
