// Waiting in a fiber: an ordinary function can `await` a promise at any call depth.
#pragma once

#include <fibloop/async/detail/fiber_task.hpp>
#include <fibloop/async/promise.hpp>

namespace fibloop {

/// Returns the promise's value or throws its error. In a fiber, only that fiber waits. Outside the
/// loop, as in `main`, it runs the loop meanwhile. In a callback or a coroutine it is an error.
template <typename T>
T await(Promise<T> promise) {
  auto source = detail::state_of(std::move(promise));
  if (detail::FiberTask* const fiber = detail::FiberTask::current_or_outside()) {
    fiber->wait(std::move(source));
    return fiber->template end_wait<T>().take();
  }
  detail::drive_loop(*source);
  return source->outcome().take();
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
