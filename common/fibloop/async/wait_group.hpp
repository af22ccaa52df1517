// Counts things that are under way, and lets tasks wait until the last one is done.
#pragma once

#include <fibloop/async/wait_queue.hpp>

namespace fibloop {

class WaitGroup {
 public:
  void add() {
    thread_.require("a WaitGroup");
    ++count_;
  }

  void done() {
    thread_.require("a WaitGroup");
    if (count_ == 0) throw std::logic_error("WaitGroup::done was called more often than add");
    if (--count_ == 0) waiters_.resolve_all();
  }

  /// Resolves when the count is zero: at once if it is already.
  Promise<> wait() {
    thread_.require("a WaitGroup");
    return count_ == 0 ? resolved() : waiters_.wait();
  }

  std::size_t count() const { return count_; }

 private:
  WaitQueue<> waiters_{{"the last of a group to end"}};
  ThreadCheck thread_;
  std::size_t count_ = 0;
};

}  // namespace fibloop
