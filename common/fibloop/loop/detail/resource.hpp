// Something that may still have work when its loop ends: a task, a stream, a pool of threads.
#pragma once

#include <fibloop/util/linked_list.hpp>

namespace fibloop::detail {

/// The loop ends in three steps, and takes all its resources through one step before the next.
/// A step may be repeated, and a resource may destroy itself in it. See ending.cpp.
class Resource : public Link<Resource> {
 public:
  /// First: block until no other thread works for this loop, since a job may use a task's locals.
  virtual void stop_threads() {}
  /// Second: let go of the user's code. Unwind, or forget listeners.
  virtual void unwind() {}
  /// Third: start to send what is still queued. The loop goes on while it `is_sending`.
  virtual void send_output() {}
  virtual bool is_sending() const { return false; }

  /// The process has forked, so its descriptors are shared. The child has no other threads.
  virtual void handle_fork(bool /*in_child*/) {}

 protected:
  ~Resource() = default;
};

}  // namespace fibloop::detail
