// A scheduler with a waiting area: a task says which socket it waits for, and gets no turn until
// the poller reports that socket ready.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <stdexcept>
#include <utility>

#include <fibloop/coro/fiber.hpp>
#include <service/stage.hpp>

#include "poller.hpp"

/// What a task hands to the scheduler when it pauses.
struct Wait {
  Direction direction;
  int socket;
};

using Fiber = fibloop::Fiber<Wait>;

class Scheduler {
 public:
  explicit Scheduler(std::unique_ptr<Poller> poller) : poller_(std::move(poller)) {}

  void spawn(Fiber body) {
    ready_.push_back({++last_id_, std::move(body)});
    trace::spawned(last_id_);
  }

  /// Returns when every task has ended.
  void run() {
    while (!ready_.empty() || !waiting_.empty()) {
      // A task that pauses goes to waiting_, so ready_ runs empty and the poll gets its turn.
      if (ready_.empty()) wake_tasks();
      Task task = std::move(ready_.front());
      ready_.pop_front();
      take_turn(std::move(task));
    }
  }

 private:
  struct Task {
    trace::TaskId id;
    Fiber body;
  };

  void take_turn(Task task) {
    const trace::TaskId id = task.id;
    trace::runs(id);
    try {
      const auto wait = task.body.is_started() ? task.body.resume() : task.body.start();
      if (wait) {
        park(std::move(task), *wait);
        return;
      }
    } catch (const std::exception& failure) {
      report_failure(failure);  // It ends this task, not the server.
    }
    trace::ends(id);
  }

  void park(Task task, Wait wait) {
    if (waiting_.contains(wait.socket)) throw std::logic_error("two tasks wait for one socket");
    trace::waits(task.id, wait.direction, wait.socket);
    poller_->watch(wait.socket, wait.direction);
    waiting_.emplace(wait.socket, std::move(task));
  }

  void wake_tasks() {
    while (ready_.empty()) {
      trace::polls(waiting_.size());
      for (const int socket : poller_->poll()) {
        ready_.push_back(std::move(waiting_.extract(socket).mapped()));
        trace::wakes(ready_.back().id);
      }
    }
  }

  std::unique_ptr<Poller> poller_;
  std::deque<Task> ready_;
  std::map<int, Task> waiting_;  // By socket.
  trace::TaskId last_id_ = 0;
};
