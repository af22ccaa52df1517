// Waiting in a fiber: an ordinary function can `await` a promise at any call depth.
#pragma once

#include <fibloop/async/detail/fiber_task.hpp>
#include <fibloop/async/promise.hpp>

namespace fibloop {

/// Returns the promise's value or throws its error. In a fiber, only that fiber waits. Outside the
/// loop, as in `main`, it runs the loop meanwhile. In a callback or a coroutine it is an error.
template <detail::IsPromise Input>
[[gnu::always_inline]] inline detail::Unwrapped<Input> await(
    Input&& promise, SourceLine place = SourceLine::here()) {
  const auto source = detail::state_of(std::forward<Input>(promise));
  detail::FiberTask::wait_for_value(*source, place);
  return source->take_value();
}

template <detail::StandsForPromise Input>
auto await(Input&& input, SourceLine place = SourceLine::here()) {
  return await(as_promise(std::forward<Input>(input)), place);
}

/// Whether the caller runs in a fiber, and so may `await`.
inline bool in_fiber() {
  const detail::Task* const task = detail::Task::current();
  return task != nullptr && task->kind() == detail::Task::Kind::fiber;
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
