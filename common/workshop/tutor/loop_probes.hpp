// What the probes of stages 6 to 10 share. Include it after the copy's main.cpp.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernel.hpp"

namespace tutor {

/// Runs the loop until it ends, or would sleep with no timeout. A sleep with a timeout takes no
/// time, but moves the fake clock. Returns false if the loop is still busy after many polls.
inline bool run_until_idle(Loop& loop = Loop::current(), int most_polls = 3000) {
  struct Stop {};
  int polls = 0;
  bool would_have_slept = false;
  fakes.poll = [&](int timeout_ms) {
    const bool idle = timeout_ms < 0 && would_have_slept && last_poll_count == 0;
    if (idle || ++polls > most_polls) throw Stop{};
    would_have_slept = timeout_ms < 0;
    if (timeout_ms > 0 && fakes.now) *fakes.now += timeout_ms * 1ms;
    return 0;
  };
  try {
    loop.run();
  } catch (const Stop&) {  // NOLINT(bugprone-empty-catch): the loop has no other way out.
  }
  fakes.poll = nullptr;
  return polls <= most_polls;
}

/// Whether the loop still has a timer or a watcher.
inline bool loop_has_work() {
  struct Stop {};
  fakes.poll = [](int /*timeout_ms*/) -> int { throw Stop{}; };
  const os::ScopeExit restore([] { fakes.poll = nullptr; });
  try {
    Loop::current().run();
    return false;
  } catch (const Stop&) {
    return true;
  }
}

/// Calls a coroutine from outside any task, and fails if it tries to wait as a fiber does.
template <typename Coroutine>
auto call_coroutine(Coroutine coroutine) {
  // Task::current() gives the task that ran last, so see to it that that one still exists.
  const auto last = std::make_shared<Task>(Fiber([] {}));
  last->wake();
  run_until_idle();
  auto promise = coroutine();
  expect(promise.pending() ||
             !throws("suspend was called outside a fiber of its type", [&] { promise.result(); }),
         {"a coroutine waits as if it were a task",
          "It called Fiber::suspend, and no fiber was running.",
          "This function may be called from anywhere, so it cannot use await. Use co_await, which "
          "lets it return a pending promise."});
  return promise;
}

inline void use_fake_clock() { fakes.now = Clock::time_point(1000h); }

inline long milliseconds_since(Clock::time_point start) { return (Clock::now() - start) / 1ms; }

}  // namespace tutor
