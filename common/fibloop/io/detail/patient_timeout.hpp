// A time limit on another program. It must not be blamed for time in which we were the slow ones.
#pragma once

#include <fibloop/async/promise.hpp>

namespace fibloop {

/// Like `timeout`, but it counts the limit in short steps, with a poll after each. If this program
/// is paused or busy for however long, that uses up one step, and the answer can still be read.
template <typename T>
Promise<T> patient_timeout(Promise<T> input, Delay limit) {
  constexpr int steps = 32;
  struct Countdown {
    Handle timer;
    int steps_left = 0;
  };
  auto owned = std::make_unique<Countdown>();
  Countdown& countdown = *owned;
  countdown.steps_left = steps;
  Promise<T> result = input.on_settled([owned = std::move(owned)](Outcome<T> outcome) {
    if (owned->steps_left <= 0 && is_cancellation(outcome.error)) throw TimedOut();
    return outcome.take();
  });
  countdown.timer = Loop::current().every(limit.value / steps, [result, &countdown] {
    if (--countdown.steps_left == 0) result.cancel();
  });
  return result;
}

}  // namespace fibloop
