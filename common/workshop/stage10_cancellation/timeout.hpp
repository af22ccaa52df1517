// Waiting for work that can be cancelled, and giving it a time limit.
#pragma once

#include "await.hpp"

/// Like stage 7's `await`, but cancelling this task cancels the work. The task waits on all the
/// same, until the work has ended.
template <typename T>
T await(const Cancellable<T>& work) {
  const std::shared_ptr<Task> task = Task::current();
  task->on_cancel([&] { work.cancel(); });
  const os::ScopeExit afterwards([&] { task->on_cancel(nullptr); });
  return await(Promise<T>(work));
}

struct TimedOut : std::runtime_error {
  TimedOut() : std::runtime_error("timed out") {}
};

/// The promise behind `timeout`.
template <typename T>
Promise<T> result_in_time(Cancellable<T> work, Duration limit) {
  bool expired = false;
  const TimerId timer = Loop::current().after(limit, [&] {
    expired = true;
    work.cancel();
  });
  const os::ScopeExit afterwards([&] { Loop::current().cancel(timer); });
  try {
    co_return co_await work;
  } catch (const Cancelled&) {
    if (expired) throw TimedOut();
    throw;  // Somebody else has cancelled it.
  }
}

/// Settles as the work does. After `limit` it cancels the work, and turns Cancelled into TimedOut.
template <typename T>
Cancellable<T> timeout(const Cancellable<T>& work, Duration limit) {
  return {result_in_time(work, limit), [work] { work.cancel(); }};
}
