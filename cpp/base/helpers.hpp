// The threads that help a parallel loop.
//
// Starting and joining one can take a tenth of a millisecond, which is half of a mid-sized call. So
// a helper *lingers* for a moment after its errand, and takes the next one if that comes in time.
// There is no pool: soon after a call, the process has no thread of ours.
#pragma once

#include <functional>

namespace lw {

// Neither part may throw.
struct Errand {
  std::function<void()> work;
  // Once this lets the sender go on, the helper touches nothing of the errand or the sender again.
  void (*sign_off)(void* sender);
  void* sender;
};

// Has another thread run it, under this one's floating-point settings. The helper must not be able
// to sign off before this returns. Throws std::system_error if the system allows no more threads.
void send_helper(const Errand& errand);

}  // namespace lw
