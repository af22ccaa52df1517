// A task is a fiber on the loop. To wait, it gives the loop a callback that wakes it, and suspends.
#pragma once

#include <fibloop/coro/fiber.hpp>

#include "loop.hpp"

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

 private:
  void take_turn() {
    running = this;
    trace::runs(id_);
    try {
      body_.is_started() ? body_.resume() : body_.start();
    } catch (const std::exception& failure) {
      report_failure(failure);  // It ends this task, not the server.
    }
    waiting_ = body_.is_suspended();
    if (!waiting_) trace::ends(id_);
  }

  static inline Task* running = nullptr;
  static inline trace::TaskId last_id = 0;
  trace::TaskId id_ = ++last_id;
  Fiber body_;
  bool waiting_ = true;
};

inline void spawn(Fiber body) { std::make_shared<Task>(std::move(body))->wake(); }
