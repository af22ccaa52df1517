// Starts a task that runs beside its caller.
#pragma once

#include <fibloop/async/coroutine.hpp>
#include <fibloop/async/fiber.hpp>

namespace fibloop {
namespace detail {

/// Calls a coroutine from the queue, and holds on to it: its frame only points to its captures.
template <typename T, typename Body>
class CoroutineCall final : public State<T> {
 public:
  CoroutineCall(Body body, std::string name) : body_(std::move(body)), name_(std::move(name)) {}

 private:
  void resume() override {
    if (std::exchange(called_, true)) {
      this->settle(this->template end_wait<T>());
    } else if (this->take_cancellation()) {
      this->abandon();
    } else {
      call();
    }
    if (!this->pending()) drop_work();
  }

  void call() {
    next_coroutine_name = &name_;
    try {
      this->wait_for((*body_)().release());
    } catch (...) {
      this->reject(std::current_exception());
    }
    next_coroutine_name = nullptr;
  }

  void drop_work() override { body_.reset(); }

  std::optional<Body> body_;
  std::string name_;
  bool called_ = false;
};

}  // namespace detail

/// Queues `body` as a task, and returns the promise of its result. A body that returns a Promise is
/// a coroutine; any other runs as a fiber. The body and its captures last until the task ends.
/// The name appears in traces, stall reports and deadlock errors.
template <typename Body>
auto spawn(Body body, std::string name = "") {
  using Result = std::invoke_result_t<Body&>;
  using T = detail::Unwrapped<Result>;
  using State = std::conditional_t<detail::IsPromise<Result>, detail::CoroutineCall<T, Body>,
                                   detail::FiberState<T, Body>>;
  auto task = detail::make_ref<State>(std::move(body), std::move(name));
  task->wait_for_turn();
  return Promise<T>(std::move(task));
}

}  // namespace fibloop
