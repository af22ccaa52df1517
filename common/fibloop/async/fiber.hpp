// Waiting in a fiber: an ordinary function can `await` a promise at any call depth.
#pragma once

#include <fibloop/async/detail/fiber_task.hpp>
#include <fibloop/async/promise.hpp>

namespace fibloop {

/// Returns the promise's value or throws its error. In a fiber, only that fiber waits. Outside the
/// loop, as in `main`, it runs the loop meanwhile. In a callback or a coroutine it is an error.
template <typename T>
[[gnu::always_inline]] inline T await(Promise<T> promise) {
  const auto source = detail::state_of(std::move(promise));
  if (!detail::FiberTask::may_take_at_once(*source)) detail::FiberTask::wait_for_value(*source);
  return source->take_value();
}

/// Sends the calling fiber to the back of the queue. Outside the loop, runs what is queued.
[[gnu::always_inline]] inline void yield() {
  if (detail::FiberTask* const fiber = detail::FiberTask::current_or_outside()) {
    fiber->yield();
  } else {
    await(resolved().then([] {}));
  }
}

}  // namespace fibloop
