// A flag that tasks can wait for.
#pragma once

#include <fibloop/async/wait_queue.hpp>

namespace fibloop {

class Event {
 public:
  /// Resolves once the event is set: at once if it is already.
  Promise<> wait() {
    thread_.require("an Event");
    return set_ ? resolved() : waiters_.wait();
  }

  /// Wakes every waiter, in the order in which they came, even if `reset` follows at once.
  void set() {
    thread_.require("an Event");
    set_ = true;
    waiters_.resolve_all();
  }

  /// Makes later waits wait again.
  void reset() {
    thread_.require("an Event");
    set_ = false;
  }

  bool is_set() const { return set_; }

 private:
  WaitQueue<> waiters_{{"an event"}};
  ThreadCheck thread_;
  bool set_ = false;
};

}  // namespace fibloop
