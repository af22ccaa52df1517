// Makes any function that returns a Promise and uses co_await or co_return a task.
//
// A call runs the body at once, up to its first wait, as an async function does in JavaScript.
// Take parameters by value: references and a lambda's captures may be gone after that wait.
// (`spawn` keeps its lambda alive.)
#pragma once

#include <coroutine>

#include <fibloop/async/detail/task.hpp>
#include <fibloop/async/promise.hpp>
#include <fibloop/coro/compiler_check.hpp>

namespace fibloop {

/// `co_await next_turn` sends a coroutine to the back of the queue.
inline constexpr struct NextTurn {
} next_turn;

namespace detail {

/// Outlives the coroutine's frame, for as long as someone holds the promise.
template <typename T>
class CoroutineState final : public TaskState<T> {
 public:
  CoroutineState(std::coroutine_handle<> frame, SourceLine start)
      : TaskState<T>(Task::Kind::coroutine, std::string(), start), frame_(frame) {}

  // Every turn starts from the loop or from the first call, never from another coroutine's end,
  // so a chain of a million awaits needs no more stack than one.
  void resume() override {
    this->take_turn([this] {
      frame_.resume();
      if (frame_.done()) end();
    });
  }

 private:
  void handle_drop() override { end(); }

  void end() {
    frame_.destroy();
    this->finish();
  }

  std::coroutine_handle<> frame_;
};

/// It keeps hold of its source, although the task does too. In `co_await a + co_await b`, g++ waits
/// for both before it asks for either result, and a task remembers only its last source.
template <typename T>
struct PromiseAwaiter {
  Task& task;
  Ref<State<T>> source;

  // The compiler makes this call, so the line is that of the co_await.
  [[gnu::always_inline]] bool await_ready(SourceLine place = SourceLine::here()) {
    if (task.try_wait(*source)) return true;
    task.begin_wait(*source, place);
    return false;
  }
  void await_suspend(std::coroutine_handle<> /*frame*/) {}
  [[gnu::always_inline]] T await_resume() {
    const Ref<State<T>> awaited = std::move(source);
    task.state().take_source();
    task.end_wait(*awaited);
    return awaited->take_value();
  }
};

struct TurnAwaiter : std::suspend_always {
  Task& task;

  void await_suspend(std::coroutine_handle<> /*frame*/) { task.begin_yield(); }
  void await_resume() { task.end_yield(); }
};

template <typename T>
struct CoroutineBase {
  CoroutineState<T>* state = nullptr;  // Whoever resumes the frame holds a reference.

  // For the frame. NOLINTNEXTLINE(misc-new-delete-overloads)
  static void* operator new(std::size_t size) { return BlockCache::allocate(size); }
  static void operator delete(void* frame, std::size_t size) { BlockCache::release(frame, size); }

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

  template <IsPromise Input>
  PromiseAwaiter<Unwrapped<Input>> await_transform(Input&& promise) {
    return {*state, state_of(std::forward<Input>(promise))};
  }
  template <StandsForPromise Input>
  auto await_transform(Input&& input) {
    return await_transform(as_promise(std::forward<Input>(input)));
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

  // The compiler makes this call, so the line is the coroutine's own.
  Promise<T> get_return_object(SourceLine start = SourceLine::here()) {
    require_sound_compiler<T>();
    const auto frame = std::coroutine_handle<Coroutine>::from_promise(*this);
    this->state = new CoroutineState<T>(frame, start);
    return Promise<T>(this->state);
  }
};

}  // namespace detail
}  // namespace fibloop

template <typename T, typename... Args>
struct std::coroutine_traits<fibloop::Promise<T>, Args...> {
  using promise_type = fibloop::detail::Coroutine<T>;
};
