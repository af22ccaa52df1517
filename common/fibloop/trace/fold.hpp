// Keeps a spinning scheduler from drowning its own story: a million fruitless polls become one
// counted event.
#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <unordered_set>
#include <vector>

#include <fibloop/trace/trace.hpp>

namespace fibloop::trace {

/// A hook that passes events on to another, except for fruitless repeats: a task that yielded runs
/// and yields again having done nothing; a poll follows a poll; or poll after poll wakes a task
/// that only waits again. Those are counted, and reported as one `spins` event before the next real
/// one, or each `interval` while they last.
class Fold {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Fold(Hook next, Clock::duration interval = std::chrono::seconds(1))
      : next_(std::move(next)), interval_(interval) {}

  void operator()(const Event& event);

 private:
  void pass_on(const Event& event);
  void count_spin();
  void report_spins();

  Hook next_;
  Clock::duration interval_;
  std::unordered_set<TaskId> yielded_;  // Tasks whose last turn ended in a bare yield.
  std::optional<Event> held_turn_;      // The next event tells whether this turn was fruitless.
  std::deque<Event> recent_;            // The last few events that were passed on.
  std::vector<Event> fruitless_round_;  // From just after a fruitless poll up to the next one.
  std::size_t repeated_ = 0;            // How much of that round has come again, and is held.
  std::uint64_t spins_ = 0;
  Clock::time_point first_spin_;
};

}  // namespace fibloop::trace
