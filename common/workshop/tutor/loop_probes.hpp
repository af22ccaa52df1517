// What the probes of stages 6 to 10 share. Include it after the copy's main.cpp.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernel.hpp"

namespace tutor {

/// Runs the loop, and asks `on_poll` before each poll for the timeout to use. If that gives none,
/// it leaves the loop there. Returns true in that case, and false if the loop has ended by itself.
inline bool steer_loop(const std::function<std::optional<int>(int timeout_ms)>& on_poll,
                       Loop& loop = Loop::current()) {
  struct Stop {};  // The loop has no other way out.
  fakes.poll = [&](int timeout_ms) {
    if (const std::optional<int> chosen = on_poll(timeout_ms)) return *chosen;
    throw Stop{};
  };
  const os::ScopeExit restore([] { fakes.poll = nullptr; });
  try {
    loop.run();
    return false;
  } catch (const Stop&) {
    return true;
  }
}

/// Runs the loop until it ends, or would sleep with no timeout. A sleep with a timeout takes no
/// time, but moves the fake clock. Returns false if the loop is still busy after many polls.
inline bool run_until_idle(Loop& loop = Loop::current(), int most_polls = 3000) {
  int polls = 0;
  bool would_have_slept = false;
  const auto on_poll = [&](int timeout_ms) -> std::optional<int> {
    const bool idle = timeout_ms < 0 && would_have_slept && last_poll_count == 0;
    if (idle || ++polls > most_polls) return std::nullopt;
    would_have_slept = timeout_ms < 0;
    if (timeout_ms > 0 && fakes.now) *fakes.now += timeout_ms * 1ms;
    return 0;
  };
  steer_loop(on_poll, loop);
  return polls <= most_polls;
}

/// Whether the loop still has a timer or a watcher.
inline bool loop_has_work() {
  return steer_loop([](int /*timeout_ms*/) { return std::nullopt; });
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
