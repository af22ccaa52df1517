// Tasks that end before the scope that started them does, so they may use its variables.
#pragma once

#include <list>

#include "await.hpp"

class TaskGroup {
 public:
  TaskGroup() = default;
  TaskGroup(const TaskGroup&) = delete;  // Its children's callbacks point at this object.
  ~TaskGroup() {
    cancel();
    wait_for_children();
  }

  void spawn(Fiber body) {
    const auto child = children_.insert(children_.end(), ::spawn(std::move(body)));
    child->on_settled([this, child] {
      children_.erase(child);
      if (children_.empty()) std::exchange(none_left_, {}).resolve();
    });
    if (cancelled_) child->cancel();
  }

  /// Cancels every child, present and future.
  void cancel() {
    cancelled_ = true;
    for (const Cancellable<>& child : children_) child.cancel();
  }

  /// Returns when every child has ended. If this task is cancelled, so are they, and it throws
  /// Cancelled once they have ended.
  void join() {
    const std::shared_ptr<Task> task = Task::current();
    task->on_cancel([this] { cancel(); });
    wait_for_children();
    task->on_cancel(nullptr);
    task->throw_if_cancelled();
  }

 private:
  /// A plain promise cannot be cancelled, so nothing cuts this wait short.
  void wait_for_children() {
    if (!children_.empty()) await(none_left_.promise());
  }

  std::list<Cancellable<>> children_;
  Deferred<> none_left_;
  bool cancelled_ = false;
};
