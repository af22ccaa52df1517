// A scheduler with a waiting area: a task says which socket it waits for, and gets no turn until
// select reports that socket ready.
#pragma once

#include <sys/select.h>

#include <cerrno>
#include <deque>
#include <map>
#include <stdexcept>
#include <utility>
#include <vector>

#include <fibloop/coro/generator.hpp>
#include <service/stage.hpp>

using fibloop::Generator;

/// What a task hands to the scheduler when it pauses.
struct Wait {
  Direction direction;
  int socket;
};

class Scheduler {
 public:
  void spawn(Generator<Wait> body) {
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
    Generator<Wait> body;
    Direction direction{};  // What it waits for, while it is in the waiting area.
  };

  void take_turn(Task task) {
    const trace::TaskId id = task.id;
    trace::runs(id);
    try {
      task.body.next();
      if (task.body.valid()) {
        const Wait wait = task.body.current();
        park(std::move(task), wait);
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
    task.direction = wait.direction;
    waiting_.emplace(wait.socket, std::move(task));
  }

  void wake_tasks() {
    while (ready_.empty()) {
      trace::polls(waiting_.size());
      for (const int socket : poll()) {
        ready_.push_back(std::move(waiting_.extract(socket).mapped()));
        trace::wakes(ready_.back().id);
      }
    }
  }

  /// Sleeps until some of the awaited sockets are ready, and returns those.
  std::vector<int> poll() const {
    fd_set readable{};
    fd_set writable{};
    for (const auto& [socket, task] : waiting_) {
      FD_SET(socket, task.direction == Direction::read ? &readable : &writable);
    }
    const int highest = waiting_.rbegin()->first;
    if (select(highest + 1, &readable, &writable, nullptr, nullptr) < 0) {
      if (errno == EINTR) return {};  // A signal woke us, and the sets mean nothing.
      os::throw_errno("select");
    }
    std::vector<int> sockets;
    for (const auto& [socket, task] : waiting_) {
      if (FD_ISSET(socket, &readable) || FD_ISSET(socket, &writable)) sockets.push_back(socket);
    }
    return sockets;
  }

  std::deque<Task> ready_;
  std::map<int, Task> waiting_;  // By socket.
  trace::TaskId last_id_ = 0;
};
