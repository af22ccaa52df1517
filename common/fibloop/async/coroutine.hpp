// Makes any function that returns a Promise and uses co_await or co_return a task.
//
// A call runs the body at once, up to its first wait, as an async function does in JavaScript.
// Take parameters by value: references and a lambda's captures may be gone after that wait.
// (`spawn` keeps its lambda alive.)
#pragma once

#include <coroutine>

#include <fibloop/async/promise.hpp>
#include <fibloop/async/task.hpp>

namespace fibloop {

/// `co_await next_turn` sends a coroutine to the back of the queue.
inline constexpr struct NextTurn {
} next_turn;

namespace detail {

/// `spawn` leaves a name here for the coroutine that it is about to call.
inline constinit thread_local std::string* next_coroutine_name = nullptr;

/// Outlives the coroutine's frame, for as long as someone holds the promise.
template <typename T>
class CoroutineState final : public State<T>, public Task {
 public:
  explicit CoroutineState(std::coroutine_handle<> frame)
      : Task(*this, take_name(), /*is_fiber=*/false), frame_(frame) {}

  // Every turn starts from the loop or from the first call, never from another coroutine's end,
  // so a chain of a million awaits needs no more stack than one.
  void resume() override {
    take_turn([this] {
      frame_.resume();
      if (!frame_.done()) return;
      frame_.destroy();
      finish();
    });
  }

 private:
  static std::string take_name() {
    std::string* const name = std::exchange(next_coroutine_name, nullptr);
    return name != nullptr ? std::move(*name) : std::string();
  }

  void drop_work() override {
    frame_.destroy();
    finish();
  }

  trace::TaskId lane() const override { return id(); }

  std::coroutine_handle<> frame_;
};

template <typename T>
struct PromiseAwaiter {
  Task& task;
  Ref<State<T>> source;

  bool await_ready() { return task.begin_wait(std::move(source)); }
  void await_suspend(std::coroutine_handle<> /*frame*/) {}
  T await_resume() { return task.core().template end_wait<T>().take(); }
};

struct TurnAwaiter : std::suspend_always {
  Task& task;

  void await_suspend(std::coroutine_handle<> /*frame*/) { task.begin_yield(); }
  void await_resume() { task.end_yield(); }
};

template <typename T>
struct CoroutineBase {
  CoroutineState<T>* state = nullptr;  // Whoever resumes the frame holds a reference.

  // The first turn goes through `resume` like any other, before the call returns.
  auto initial_suspend() noexcept {
    struct Start : std::suspend_always {
      CoroutineState<T>* state;
      void await_suspend(std::coroutine_handle<> /*frame*/) const noexcept { state->resume(); }
    };
    return Start{{}, state};
  }
  std::suspend_always final_suspend() noexcept { return {}; }
  void unhandled_exception() { state->reject(std::current_exception()); }

  template <typename Awaited>
  PromiseAwaiter<Awaited> await_transform(Promise<Awaited> promise) {
    return {*state, std::move(promise).release()};
  }
  TurnAwaiter await_transform(NextTurn /*tag*/) { return {{}, *state}; }
};

template <typename T>
struct CoroutineReturn : CoroutineBase<T> {
  void return_value(T value) { this->state->fulfil(std::move(value)); }
};

template <>
struct CoroutineReturn<void> : CoroutineBase<void> {
  void return_void() { state->fulfil({}); }
};

template <typename T>
struct Coroutine : CoroutineReturn<T> {
  Coroutine() = default;  // Not an aggregate, or it would be built from the function's arguments.

  Promise<T> get_return_object() {
    auto owner = make_ref<CoroutineState<T>>(std::coroutine_handle<Coroutine>::from_promise(*this));
    this->state = owner.get();
    return Promise<T>(std::move(owner));
  }
};

}  // namespace detail
}  // namespace fibloop

template <typename T, typename... Args>
struct std::coroutine_traits<fibloop::Promise<T>, Args...> {
  using promise_type = fibloop::detail::Coroutine<T>;
};
