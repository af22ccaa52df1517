// The one part of a loop that other threads may touch.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include <fibloop/loop/detail/registry.hpp>
#include <fibloop/os/descriptor.hpp>

namespace fibloop {

/// A thread that may outlive the loop holds this by shared_ptr; late calls are then never run.
class Mailbox {
 public:
  Mailbox();

  /// From any thread: has the loop make this call in its next tick.
  void post(Callback call);

 private:
  friend class Loop;

  bool has_mail() const { return has_mail_.load(); }
  void deliver_to(std::deque<Callback>& queue);
  /// An eventfd. Writing to it wakes the loop.
  int bell() const { return bell_.number(); }
  /// In the child of a fork: starts afresh, with a bell of its own under the same number.
  void reopen();

  os::Descriptor bell_;
  std::mutex mutex_;
  std::vector<Callback> calls_;
  std::atomic<bool> has_mail_ = false;
};

}  // namespace fibloop
