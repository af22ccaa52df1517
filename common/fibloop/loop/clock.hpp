// Time as the loop sees it: monotonic, and replaceable in tests.
#pragma once

#include <algorithm>
#include <chrono>

namespace fibloop {

using Duration = std::chrono::steady_clock::duration;
using TimePoint = std::chrono::steady_clock::time_point;

/// A parameter that takes any std::chrono duration, such as `200ms` or `0.2s`. It rounds up, and
/// keeps between zero and a century, so that adding it to the time cannot overflow.
struct Delay {
  constexpr Delay() = default;
  template <typename Rep, typename Period>
  constexpr Delay(std::chrono::duration<Rep, Period> delay) {
    constexpr std::chrono::years century(100);
    if (std::chrono::duration<double>(delay) >= century) {
      value = century;
    } else if (delay > delay.zero()) {
      value = std::chrono::ceil<Duration>(delay);
    }
  }

  /// So that it can be used, and compared, as the duration that it holds.
  constexpr operator Duration() const { return value; }
  friend constexpr auto operator<=>(Delay, Delay) = default;

  Duration value{};
};

/// The real clock, and the interface of its replacements.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual TimePoint now() const { return std::chrono::steady_clock::now(); }
  /// The loop has nothing to do until `deadline`. Returns false if it must really sleep.
  virtual bool skip_to(TimePoint /*deadline*/) { return false; }
};

/// Stands still while the loop has work, and then jumps to the next timer, so an hour of timers
/// passes at once. It waits for pool jobs, commands and queries (see `Loop::hold_clock`), but not
/// for other input that is not ready yet.
class VirtualClock final : public Clock {
 public:
  TimePoint now() const override { return now_; }
  bool skip_to(TimePoint deadline) override {
    now_ = std::max(now_, deadline);
    return true;
  }

  /// Stands for work that takes this long.
  void advance(Delay delay) { now_ += delay.value; }
  Duration elapsed() const { return now_.time_since_epoch(); }

 private:
  TimePoint now_;
};

}  // namespace fibloop
