// Ownership of a timer, a watcher or a signal listener.
#pragma once

#include <utility>

#include <fibloop/loop/detail/registry.hpp>
#include <fibloop/loop/thread_check.hpp>

namespace fibloop {

class Loop;

/// Cancels its callback when destroyed or assigned to, so a callback cannot outlive the object
/// that holds its handle. It may outlive its loop, but belongs to that loop's thread.
class [[nodiscard("dropping a Handle cancels it: keep it, or call detach()")]] Handle {
 public:
  Handle() = default;
  Handle(Handle&& other) noexcept
      : id_(std::exchange(other.id_, 0)), slot_(other.slot_), thread_(other.thread_) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(id_, other.id_);
    std::swap(slot_, other.slot_);
    std::swap(thread_, other.thread_);
    return *this;
  }
  ~Handle() {
    if (id_ != 0) cancel();
  }

  /// The callback never runs again. Safe to repeat, and from any callback, its own included.
  void cancel();
  /// Lets the callback go on without an owner.
  void detach() { id_ = 0; }
  /// A background callback still runs, but is no reason for the loop to keep going.
  void set_background(bool background = true);
  /// False once it is cancelled, or a one-shot timer has fired.
  bool active() const;

 private:
  friend class Loop;

  Handle(detail::Key key, ThreadCheck thread) : id_(key.id), slot_(key.slot), thread_(thread) {}
  /// Null if it has gone. Throws std::logic_error if it runs on another thread.
  Loop* loop() const;

  std::uint64_t id_ = 0;  // Not a Key, whose padding would make every handle a word larger.
  std::uint32_t slot_ = 0;
  ThreadCheck thread_;
};

}  // namespace fibloop
