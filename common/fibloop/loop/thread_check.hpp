// Promises, streams and clients have no locks. This refuses their use from a second thread.
#pragma once

#include <cstdint>
#include <memory>

namespace fibloop {

class Mailbox;

/// As a member, it remembers the thread that made its object.
class ThreadCheck {
 public:
  ThreadCheck() : owner_(this_thread != 0 ? this_thread : number_this_thread()) {}

  bool on_own_thread() const { return owner_ == this_thread; }

  /// Throws std::logic_error on any other thread. `what` names the object: "a SQL pool".
  void require(const char* what) const {
    if (!on_own_thread()) refuse(what);
  }

  /// For a caller on another thread: throws as `require` does, unless the object's loop has gone.
  void refuse_while_its_loop_lasts(const char* what) const;

  /// The mailbox of the loop on the object's thread, or null if that thread has no loop.
  std::shared_ptr<Mailbox> owners_mailbox() const;

 private:
  friend class Loop;

  [[noreturn]] static void refuse(const char* what);
  [[gnu::cold]] static std::uint16_t number_this_thread();
  static void set_mailbox(std::shared_ptr<Mailbox> mailbox);

  // Small enough to fit in padding. Numbers come round again, which can only hide a mistake.
  static inline constinit thread_local std::uint16_t this_thread = 0;
  std::uint16_t owner_;
};

}  // namespace fibloop
