// A fiber as a task: it pauses by leaving its own stack, at any call depth.
#pragma once

#include <fibloop/async/detail/task.hpp>
#include <fibloop/coro/context.hpp>

namespace fibloop::detail {

class FiberTask : public Task {
 public:
  /// The running fiber, or null outside the loop. Throws std::logic_error anywhere else, where
  /// waiting would block every other task.
  static FiberTask* current_or_outside() {
    Task* const task = current();
    if (task != nullptr && task->kind() == Kind::fiber) return static_cast<FiberTask*>(task);
    require_outside();
    return nullptr;
  }

  /// Returns when `source` has a value. Otherwise it throws the error, or Cancelled. Outside the
  /// loop, it runs the loop meanwhile.
  [[gnu::always_inline]] static void wait_for_value(StateBase& source, SourceLine place) {
    FiberTask* const fiber = current_or_outside();
    if (fiber == nullptr) return wait_outside(source);
    if (!fiber->try_wait(source)) fiber->pause_for(source, place);
    fiber->end_wait(source);
  }

  /// Returns when the fiber's turn has come again.
  [[gnu::always_inline]] void yield() {
    if (dropped_) refuse_wait();
    begin_yield();
    pause();
    end_yield();
  }

 protected:
  FiberTask(StateBase& state, std::string&& name, SourceLine start, std::size_t stack_size)
      : Task(state, Kind::fiber, std::move(name), start),
        context_([](void* self) noexcept { static_cast<FiberTask*>(self)->run_body(); }, this,
                 stack_size, label()) {}
  ~FiberTask() = default;

  /// Runs on the fiber's own stack.
  virtual void run_body() noexcept = 0;
  /// Takes over the queue's reference.
  void run_turn();
  /// Makes its wait, and every later one, throw Cancelled. Returns whether the fiber has ended.
  bool unwind_stack();

 private:
  [[gnu::always_inline]] inline void enter();
  static void require_outside();
  static void wait_outside(StateBase& source);
  void pause_for(StateBase& source, SourceLine place);
  [[noreturn]] void refuse_wait();

  [[gnu::always_inline]] void pause() {
    context_.leave();
    if (dropped_) refuse_wait();
  }

  Context context_;
  int refused_waits_ = 0;
  bool dropped_ = false;
};

template <typename T, typename Body>
class FiberState final : public TaskState<T, FiberTask> {
 public:
  FiberState(Body body, std::string&& name, SourceLine start, std::size_t stack_size)
      : TaskState<T, FiberTask>(std::move(name), start, stack_size), body_(std::move(body)) {}

 private:
  // In place of StateBase::run and `resume`, whose returns would be mispredicted; see context.hpp.
  void run() override { this->run_turn(); }

  void run_body() noexcept override {
    Outcome<T> outcome = outcome_of([this] {
      this->end_yield();  // Cancelled before its first turn: the body never runs.
      return (*body_)();
    });
    body_.reset();  // Still on the fiber, so the destructors of its captures may wait.
    this->settle(std::move(outcome));
  }

  void handle_drop() override {
    if (this->unwind_stack()) body_.reset();
  }

  std::optional<Body> body_;
};

/// Runs the loop until `source` has settled. Throws Deadlock if it runs out of work first.
void drive_loop(StateBase& source);

}  // namespace fibloop::detail
