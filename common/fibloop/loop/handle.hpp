// Ownership of a timer, a watcher or a signal listener.
#pragma once

#include <utility>

#include <fibloop/loop/registry.hpp>

namespace fibloop {

/// Cancels its callback when destroyed or assigned to, so a callback cannot outlive the object
/// that holds its handle. It may outlive its loop, but belongs to that loop's thread.
class [[nodiscard("dropping a Handle cancels it: keep it, or call detach()")]] Handle {
 public:
  Handle() = default;
  explicit Handle(detail::Key key) : key_(key) {}
  Handle(Handle&& other) noexcept : key_(std::exchange(other.key_, {})) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(key_, other.key_);
    return *this;
  }
  ~Handle() {
    if (key_.id != 0) cancel();
  }

  /// The callback never runs again. Safe to repeat, and from any callback, its own included.
  void cancel();
  /// Lets the callback go on without an owner.
  void detach() { key_ = {}; }
  /// A background callback still runs, but is no reason for the loop to keep going.
  void set_background(bool background = true);
  /// False once it is cancelled, or a one-shot timer has fired.
  bool active() const;

 private:
  detail::Key key_;
};

}  // namespace fibloop
