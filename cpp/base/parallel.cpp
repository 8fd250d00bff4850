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
    try {
      for (std::size_t thread = 1; thread < shares_.size(); ++thread) {
        helpers.emplace_back([this, thread, &make_worker] {
          guarded(nullptr, [&] { work(thread, make_worker); });
          const std::lock_guard lock(mutex_);
          ++done_;
          changed_.notify_one();
        });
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
  // Both count over all stages.
  std::atomic<Index> begun = 0, ended = 0;
  const auto work = [&](const StageWorker& worker) {
    Index next = begun++, first = 0;
    for (int stage = 0; stage < std::ssize(tasks); first += tasks[stage++]) {
      for (; next < first + tasks[stage]; next = begun++) {
        check_interrupt();
        while (ended < first) {
          std::this_thread::yield();
          check_interrupt();
        }
        worker(stage, next - first);
        ++ended;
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
