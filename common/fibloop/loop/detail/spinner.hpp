// Decides whether to poll for a few microseconds before going to sleep.
#pragma once

#include <algorithm>
#include <chrono>

#include <fibloop/loop/clock.hpp>
#include <fibloop/os/process.hpp>

namespace fibloop::detail {

/// Sleeping and being woken takes longer than a quick peer needs to answer, so polling can be both
/// faster and no dearer. Done blindly it is stage 2's wall. So the loop spins only after a short
/// wait, and each spin that finds nothing doubles the number of waits before the next try.
class Spinner {
 public:
  /// On a single core, spinning would only keep the peer from running.
  explicit Spinner(bool wanted) : enabled_(wanted && os::usable_cores() > 1) {}

  /// `poll(sleep)` asks the kernel, and returns whether anything happened.
  template <typename Poll>
  void wait(Poll poll) {
    if (!enabled_ || waits_to_skip_ > 0) {
      waits_to_skip_ = std::max(waits_to_skip_ - 1, 0);
      poll(true);
      return;
    }
    const TimePoint start = now();
    if (last_wait_was_short_) {
      do {
        if (poll(false)) {
          penalty_ -= std::min(penalty_, 1 + penalty_ / 8);
          return;
        }
      } while (now() - start < longest_spin);
      waits_to_skip_ = penalty_;
      penalty_ = std::min(2 * penalty_ + 1, most_waits_to_skip);
    }
    poll(true);
    last_wait_was_short_ = now() - start < short_wait;
  }

 private:
  static constexpr std::chrono::microseconds longest_spin{25};
  static constexpr std::chrono::microseconds short_wait{75};
  static constexpr int most_waits_to_skip = 255;

  static TimePoint now() { return std::chrono::steady_clock::now(); }

  bool enabled_;
  bool last_wait_was_short_ = false;
  int penalty_ = 0;
  int waits_to_skip_ = 0;
};

}  // namespace fibloop::detail
