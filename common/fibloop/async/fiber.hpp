// Fibers as tasks: ordinary functions that can `await` a promise at any call depth.
#pragma once

#include <fibloop/async/promise.hpp>
#include <fibloop/async/task.hpp>
#include <fibloop/coro/context.hpp>

namespace fibloop {
namespace detail {

class FiberTask : public Task {
 public:
  /// The running fiber, or null outside the loop. Throws std::logic_error anywhere else, where
  /// waiting would block every other task.
  static FiberTask* current_or_outside() {
    if (running != nullptr && running->is_fiber_) return static_cast<FiberTask*>(running);
    require_outside();
    return nullptr;
  }

  /// Each returns when the fiber's turn has come again.
  [[gnu::always_inline]] void wait(Ref<Core> source) {
    if (evicted_) refuse_wait();
    if (!begin_wait(std::move(source))) pause();
  }
  [[gnu::always_inline]] void yield() {
    if (evicted_) refuse_wait();
    begin_yield();
    pause();
    end_yield();
  }

 protected:
  FiberTask(Core& core, std::string name) : Task(core, std::move(name), /*is_fiber=*/true) {}
  ~FiberTask() = default;

  /// Runs on the fiber's own stack.
  virtual void run_function() noexcept = 0;
  /// Takes over the queue's reference.
  void run_turn();
  void unwind();
  bool evicted() const { return evicted_; }

 private:
  [[gnu::always_inline]] inline void enter();
  static void require_outside();
  [[noreturn]] static void refuse_wait();

  [[gnu::always_inline]] void pause() {
    context_.leave();
    if (evicted_) refuse_wait();
  }

  Context context_{[](void* self) noexcept { static_cast<FiberTask*>(self)->run_function(); },
                   this};
  bool evicted_ = false;
};

template <typename T, typename Body>
class FiberState final : public State<T>, public FiberTask {
 public:
  FiberState(Body body, std::string name)
      : FiberTask(*this, std::move(name)), body_(std::move(body)) {}

 private:
  // In place of Core::run and `resume`, whose returns would be mispredicted; see context.hpp.
  void run() override { run_turn(); }

  void run_function() noexcept override {
    Outcome<T> outcome = outcome_of([this] {
      end_yield();  // Cancelled before its first turn: the body never runs.
      return (*body_)();
    });
    if (evicted()) return;  // `drop_work` drops the body, where a destructor's wait fails plainly.
    body_.reset();
    if (!evicted()) this->settle(std::move(outcome));
  }

  void drop_work() override {
    unwind();
    body_.reset();
  }

  trace::TaskId lane() const override { return id(); }

  std::optional<Body> body_;
};

/// Runs the loop until `source` has settled. Throws Deadlock if it runs out of work first.
void drive_loop(Core& source);

}  // namespace detail

/// Returns the promise's value or throws its error. In a fiber, only that fiber waits. Outside the
/// loop, as in `main`, it runs the loop meanwhile. In a callback or a coroutine it is an error.
template <typename T>
T await(Promise<T> promise) {
  auto source = std::move(promise).release();
  if (detail::FiberTask* const fiber = detail::FiberTask::current_or_outside()) {
    fiber->wait(std::move(source));
    return fiber->core().template end_wait<T>().take();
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
