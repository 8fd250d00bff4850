#include "base/helpers.hpp"

#include <array>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <thread>

#include "base/paths.hpp"

#ifndef _WIN32
#include <pthread.h>
#include <sched.h>
#endif

namespace lw {
namespace {

// Long enough for Python to come back with the next call of a loop.
constexpr auto kLingering = std::chrono::microseconds(250);

// Where one helper lingers. These take no lock, so a fork can copy none that is held.
struct alignas(64) Post {
  enum State { kVacant, kWaiting, kChosen, kSent };

  std::atomic<State> state = kVacant;
  const Errand* errand = nullptr;  // these two are there once it is kSent
  std::fenv_t settings{};

  bool change(State from, State to) {
    return state == from && state.compare_exchange_strong(from, to);
  }
};

constexpr std::size_t kPosts = 64;  // any further helpers end with their errand
std::array<Post, kPosts> posts;

#ifndef _WIN32
// A child has none of its parent's threads.
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] {
  for (Post& post : posts) post.state = Post::kVacant;
});
#endif

Post* take_post() {
  for (Post& post : posts) {
    if (post.change(Post::kVacant, Post::kWaiting)) return &post;
  }
  return nullptr;
}

// Returns the next errand, or null. Either way it leaves the post.
const Errand* linger_at(Post& post) {
  const auto end = std::chrono::steady_clock::now() + kLingering;
  while (post.state != Post::kSent) {
    if (std::chrono::steady_clock::now() > end && post.change(Post::kWaiting, Post::kVacant))
      return nullptr;
    std::this_thread::yield();
  }
  const Errand* const errand = post.errand;
  std::fesetenv(&post.settings);
  post.state = Post::kVacant;
  return errand;
}

void help(const Errand* errand, std::fenv_t settings) {
  std::fesetenv(&settings);
  while (errand) {
    errand->work();
    Post* const post = take_post();  // first, since the sender may have its next errand at once
    errand->sign_off(errand->sender);
    errand = post ? linger_at(*post) : nullptr;
  }
}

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

}  // namespace

void send_helper(const Errand& errand) {
  std::fenv_t settings;
  std::fegetenv(&settings);
  for (Post& post : posts) {
    if (!post.change(Post::kWaiting, Post::kChosen)) continue;
    note_path<"lingering helpers">();
    post.errand = &errand;
    post.settings = settings;
    post.state = Post::kSent;
    return;
  }
  std::thread helper(help, &errand, settings);
  move_off_this_core(helper);
  helper.detach();
}

}  // namespace lw
