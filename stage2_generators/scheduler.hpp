// A round-robin scheduler: every task gets a turn, whether or not it has anything to do.
#pragma once

#include <deque>
#include <utility>

#include <fibloop/coro/generator.hpp>
#include <service/stage.hpp>

using fibloop::Generator;

class Scheduler {
 public:
  void spawn(Generator<> body) {
    ready_.push_back({++last_id_, std::move(body)});
    trace::spawned(last_id_);
  }

  /// Returns when every task has ended.
  void run() {
    while (!ready_.empty()) {
      Task task = std::move(ready_.front());
      ready_.pop_front();
      take_turn(std::move(task));
    }
  }

 private:
  struct Task {
    trace::TaskId id;
    Generator<> body;
  };

  void take_turn(Task task) {
    const trace::TaskId id = task.id;
    trace::runs(id);
    try {
      task.body.next();
      if (task.body.valid()) {
        trace::yields(id);
        ready_.push_back(std::move(task));
        return;
      }
    } catch (const std::exception& failure) {
      report_failure(failure);  // It ends this task, not the server.
    }
    trace::ends(id);
  }

  std::deque<Task> ready_;
  trace::TaskId last_id_ = 0;
};
