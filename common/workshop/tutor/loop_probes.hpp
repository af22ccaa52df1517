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

inline void use_fake_clock() { fakes.now = Clock::time_point(1000h); }

inline long milliseconds_since(Clock::time_point start) { return (Clock::now() - start) / 1ms; }

}  // namespace tutor
