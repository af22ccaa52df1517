// Tells the stall detector and the trace who has the loop's thread.
#pragma once

#include <string_view>
#include <utility>

#include <fibloop/trace/trace.hpp>

namespace fibloop {

namespace detail {
class StallDetector;
}

/// The loop opens one around each callback and each task's turn. Open your own in a callback to
/// give a stall report a better name. It must end before the code that opened it suspends.
class Activity {
 public:
  /// `name` must outlive it.
  explicit Activity(std::string_view name, trace::TaskId lane = trace::scheduler)
      : name_(name), lane_(lane), outer_(std::exchange(innermost, this)) {
    if (observed()) announce();
  }
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity() {
    innermost = outer_;
    if (observed() && outer_ != nullptr) outer_->announce(lane_ != trace::scheduler);
  }

 private:
  friend class Loop;

  static bool observed() { return detector != nullptr || trace::enabled(); }
  [[gnu::cold]] void announce(bool to_trace = true) const;

  static inline constinit thread_local Activity* innermost = nullptr;
  static inline constinit thread_local detail::StallDetector* detector = nullptr;

  std::string_view name_;
  trace::TaskId lane_;
  Activity* outer_;
};

}  // namespace fibloop
