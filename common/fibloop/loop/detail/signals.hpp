// Carries signals from their handler, where almost nothing is allowed, to the loops.
#pragma once

#include <array>
#include <csignal>
#include <deque>
#include <map>
#include <vector>

#include <fibloop/loop/detail/registry.hpp>

namespace fibloop::detail {

/// One loop's listeners. A signal belongs to the whole process: its handler, on whichever thread
/// the kernel picks, only counts it and rings the bell of every loop that listens. Each loop then
/// compares that count with its own. So a loop that begins to listen a little later than another
/// still hears of a signal that came in between.
class Signals {
 public:
  explicit Signals(int bell);

  /// Throws if the signal cannot be caught.
  void add(int signal, Key listener);
  /// Removing a signal's last listener, of all loops, restores what the signal did before.
  void remove(int signal, Key listener);

  bool any_caught() const;
  /// Queues the listeners of each signal that has arrived, leaving out those added in this tick.
  /// A signal that has only such listeners waits for the next tick.
  void collect(std::uint64_t first_new_id, std::deque<Key>& due);

 private:
  int bell_;
  std::map<int, std::vector<Key>> listeners_;
  std::array<unsigned, NSIG> arrivals_seen_{};
};

}  // namespace fibloop::detail
