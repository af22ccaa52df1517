// A task is a fiber on the loop. To wait, it gives the loop a callback that wakes it, and suspends.
#pragma once

#include <fibloop/coro/fiber.hpp>

#include "cancellable.hpp"

using Fiber = fibloop::Fiber<>;

/// A task is owned by the callbacks that can wake it.
class Task : public std::enable_shared_from_this<Task> {
 public:
  explicit Task(Fiber body) : body_(std::move(body)) { trace::spawned(id_); }
  static std::shared_ptr<Task> current() { return running->shared_from_this(); }
  trace::TaskId id() const { return id_; }

  /// Puts a waiting task in the ready queue. Only once, though its socket and timer may both fire.
  void wake() {
    if (!std::exchange(waiting_, false)) return;
    if (body_.is_started()) trace::wakes(id_);
    Loop::current().defer([task = shared_from_this()] { task->take_turn(); });
  }

  /// Asks the task to stop: its present wait, and every later one, is to throw Cancelled.
  void cancel() {
    cancelled_ = true;
    if (stop_waiting_) std::exchange(stop_waiting_, nullptr)();
  }

  /// Says how to end the wait that the task is about to begin. After the wait, pass nullptr.
  void on_cancel(Callback stop_waiting) {
    stop_waiting_ = std::move(stop_waiting);
    if (cancelled_) cancel();
  }

  void throw_if_cancelled() const {
    if (cancelled_) throw Cancelled();
  }

  /// Settles when the task has ended. It is rejected if it ended with Cancelled.
  Promise<> ended() const { return ended_.promise(); }

 private:
  void take_turn() {
    running = this;
    trace::runs(id_);
    try {
      body_.is_started() ? body_.resume() : body_.start();
    } catch (const std::exception& failure) {
      report_failure(failure);  // It ends this task, not the server.
    } catch (const Cancelled&) {
      trace::note("has been cancelled");
      ended_.reject(std::current_exception());
    }
    waiting_ = body_.is_suspended();
    if (waiting_) return;
    trace::ends(id_);
    ended_.resolve();
  }

  static inline Task* running = nullptr;
  static inline trace::TaskId last_id = 0;
  trace::TaskId id_ = ++last_id;
  Fiber body_;
  bool waiting_ = true;
  bool cancelled_ = false;
  Callback stop_waiting_;
  Deferred<> ended_;
};

inline Cancellable<> spawn(Fiber body) {
  const auto task = std::make_shared<Task>(std::move(body));
  task->wake();
  return {task->ended(), [task] { task->cancel(); }};
}
