// Carries signals from their handler, where almost nothing is allowed, to the loop.
#pragma once

#include <csignal>
#include <deque>
#include <map>
#include <vector>

#include <fibloop/loop/detail/registry.hpp>

namespace fibloop::detail {

/// The handler, on whichever thread the kernel picks, only sets a flag and rings the loop's bell.
class Signals {
 public:
  explicit Signals(int bell) : bell_(bell) {}

  /// Throws if the signal cannot be caught, or another thread's loop listens for it.
  void add(int signal, Key listener);
  /// Removing a signal's last listener restores what the signal did before.
  void remove(int signal, Key listener);

  bool any_caught() const;
  /// Queues the listeners of each signal that has arrived, leaving out those added in this tick.
  /// A signal that has only such listeners waits for the next tick.
  void collect(std::uint64_t first_new_id, std::deque<Key>& due);

 private:
  struct Subscription {
    struct sigaction earlier{};
    std::vector<Key> listeners;
  };

  int bell_;
  std::map<int, Subscription> subscriptions_;
};

}  // namespace fibloop::detail
