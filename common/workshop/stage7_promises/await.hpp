// Two ways to wait for a promise without writing a callback: in a fiber, and in a coroutine.
#pragma once

#include <coroutine>

#include "promise.hpp"
#include "task.hpp"

/// Suspends this task until the promise is settled. Returns its value, or throws its error.
template <typename T>
T await(const Promise<T>& promise) {
  promise.on_settled([task = Task::current()] { task->wake(); });
  trace::emit(trace::Kind::waits, Task::current()->id(), "for a promise");
  Fiber::suspend();
  return promise.result();
}

/// `co_await promise` takes the same three steps: it checks, suspends and takes the result.
template <typename T>
auto operator co_await(Promise<T> promise) {
  struct Awaiter {
    Promise<T> promise;
    bool await_ready() const { return !promise.pending(); }
    void await_suspend(std::coroutine_handle<> paused) const { promise.on_settled(paused); }
    T await_resume() const { return promise.result(); }
  };
  return Awaiter{std::move(promise)};
}

/// Lets a function that returns a Promise be a coroutine. C++ fixes the name `promise_type`.
template <typename T, typename... Parameters>
struct std::coroutine_traits<Promise<T>, Parameters...> {
  class promise_type {
    Deferred<T> deferred_;

   public:
    Promise<T> get_return_object() const { return deferred_.promise(); }
    std::suspend_never initial_suspend() const { return {}; }         // It starts at once.
    std::suspend_never final_suspend() const noexcept { return {}; }  // It frees itself.
    void return_value(T value) const { deferred_.resolve(std::move(value)); }
    void unhandled_exception() const { deferred_.reject(std::current_exception()); }
  };
};

/// Promises every value, in order. They are all under way, so this takes as long as the slowest.
template <typename T>
Promise<std::vector<T>> all(std::vector<Promise<T>> promises) {
  std::vector<T> values;
  values.reserve(promises.size());
  for (const Promise<T>& promise : promises) values.push_back(co_await promise);
  co_return values;
}
