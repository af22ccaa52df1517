// Catches code that blocks the loop. It watches from a second thread, because a timer on the loop
// could speak up only once the stall was over, and never if it was for good.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include <fibloop/loop/stall.hpp>

namespace fibloop::detail {

class StallDetector {
 public:
  StallDetector(Duration threshold, StallHandler handler);
  ~StallDetector();

  /// The loop runs this now. The first call after `rest` starts the stopwatch.
  void work_on(std::string_view name);
  /// The loop is about to poll or to return.
  void rest();

 private:
  void watch();

  Duration threshold_;
  StallHandler handler_;
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  bool stopping_ = false;
  std::optional<TimePoint> busy_since_;
  bool reported_ = false;
  std::string name_;
  std::thread thread_{[this] { watch(); }};
};

}  // namespace fibloop::detail
