// Lets a trace say where each task is in its source. A scheduler reports a pause only once the task
// has left the thread, so generators and fibers mark the place themselves. With no hook set, each
// call is one test of a thread-local flag.
#pragma once

namespace fibloop::trace {

namespace detail {
inline constinit thread_local bool enabled = false;
[[gnu::cold]] void keep_pause();
[[gnu::cold]] void push_caller();
[[gnu::cold]] void pop_caller();
}  // namespace detail

inline bool enabled() { return detail::enabled; }

/// The running task is about to pause here.
inline void pauses() {
  if (enabled()) detail::keep_pause();
}

/// The running generator waits here for another one, until `delegation_ends`. It is then on no
/// stack, and yet one of the task's calls.
inline void delegates() {
  if (enabled()) detail::push_caller();
}

inline void delegation_ends() {
  if (enabled()) detail::pop_caller();
}

}  // namespace fibloop::trace
