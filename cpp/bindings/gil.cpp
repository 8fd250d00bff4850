#include "bindings/gil.hpp"

#include <chrono>
#include <thread>

namespace lw {
namespace {

thread_local PyThreadState* released_state = nullptr;

void release_gil() { released_state = PyEval_SaveThread(); }

// Once Python is exiting, it ends a daemon thread here by unwinding its stack. That aborts the
// process at the first destructor, so the thread waits for the end instead, as in Python 3.14.
void take_gil() noexcept {
  try {
    PyEval_RestoreThread(released_state);
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

void check_signals() {
  take_gil();
  std::exception_ptr raised;
  if (PyErr_CheckSignals() != 0) raised = std::make_exception_ptr(pybind11::error_already_set());
  release_gil();
  if (raised) std::rethrow_exception(raised);
}

}  // namespace

WithoutGil::WithoutGil() { release_gil(); }
WithoutGil::~WithoutGil() { take_gil(); }
Threads WithoutGil::threads(int count) const { return {count, check_signals}; }

Threads threads_with_gil(int count) {
  const auto poll = [] {
    if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
  };
  return {count, poll};
}

}  // namespace lw
