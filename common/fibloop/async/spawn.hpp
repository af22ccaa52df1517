// Starts a task that runs beside its caller.
#pragma once

#include <fibloop/async/coroutine.hpp>
#include <fibloop/async/fiber.hpp>

namespace fibloop {

struct TaskOptions {
  std::string name{};          ///< For traces, stall reports, errors and the task dump.
  std::size_t stack_size = 0;  ///< Of a fiber, in bytes. With 0 it is LoopOptions::stack_size.
};

/// Whether the running task has been cancelled, and its next wait will throw. A call that acts at
/// once can ask this first, and do its work through `spawn` if so: then it is cancelled in time.
inline bool cancellation_pending() {
  const detail::Task* const task = detail::Task::current();
  return task != nullptr && task->cancellation_pending();
}

namespace detail {

/// Calls a body that returns a promise, and settles as that does. It holds on to the body,
/// because a coroutine's frame only points to its lambda's captures.
template <typename T, typename Body>
class CallState final : public TaskState<T> {
 public:
  CallState(Body body, std::string&& name, SourceLine start)
      : TaskState<T>(Task::Kind::call, std::move(name), start), body_(std::move(body)) {}

 private:
  void resume() override {
    if (std::exchange(called_, true)) {
      this->settle(this->template end_wait<T>());
    } else if (this->take_cancellation()) {
      this->reject(cancellation());
    } else {
      call();
    }
    if (!this->pending()) end();
  }

  void call() {
    try {
      Ref<State<T>> returned;
      this->take_turn([&] { returned = state_of((*body_)()); });
      if (returned->fulfilled()) return this->settle(returned->outcome());
      if (returned->rejected()) return this->reject(this->receive_error(returned.get()));
      this->hand_over_to(*returned);
      this->adopt(returned);
    } catch (...) {
      this->reject(std::current_exception());
    }
  }

  void handle_drop() override { end(); }

  void end() {
    body_.reset();
    this->finish();
  }

  std::optional<Body> body_;
  bool called_ = false;
};

/// The state of a task that is queued for its first turn.
template <typename Body, typename Result = std::invoke_result_t<Body&>>
auto start_task(Body body, std::string&& name, std::size_t stack_size, SourceLine start) {
  using T = Unwrapped<Result>;
  if constexpr (IsPromise<Result>) {
    auto* const task = new CallState<T, Body>(std::move(body), std::move(name), start);
    task->wait_for_turn();
    return task;
  } else {
    if (stack_size == 0) stack_size = Scheduler::stack_size();
    auto* const task = new FiberState<T, Body>(std::move(body), std::move(name), start, stack_size);
    task->wait_for_turn();
    return task;
  }
}

/// What the promise of a task with this body holds.
template <typename Body>
using TaskResult = Unwrapped<std::invoke_result_t<Body&>>;

}  // namespace detail

/// Queues `body` as a task, and returns the promise of its result. A body that returns a Promise is
/// a coroutine; any other runs as a fiber. The body and its captures last until the task ends.
template <typename Body>
Promise<detail::TaskResult<Body>> spawn(Body body, TaskOptions options,
                                        SourceLine start = SourceLine::here()) {
  return Promise<detail::TaskResult<Body>>(
      detail::start_task(std::move(body), std::move(options.name), options.stack_size, start));
}

// `Name` is deduced so that a list in braces can only mean TaskOptions.
template <typename Body, std::convertible_to<std::string> Name = std::string>
Promise<detail::TaskResult<Body>> spawn(Body body, Name name = {},
                                        SourceLine start = SourceLine::here()) {
  return Promise<detail::TaskResult<Body>>(
      detail::start_task(std::move(body), std::move(name), /*stack_size=*/0, start));
}

}  // namespace fibloop
