#include <fibloop/loop/detail/stall_detector.hpp>

#include <cstdio>

#include <fmt/format.h>

namespace fibloop {

void log_stall(const Stall& stall) {
  const auto milliseconds = stall.duration / std::chrono::milliseconds(1);
  std::fputs(fmt::format("stall: {} has blocked the loop for {} ms\n", stall.culprit, milliseconds)
                 .c_str(),
             stderr);
}

namespace detail {

StallDetector::StallDetector(Duration threshold, StallHandler handler)
    : threshold_(std::max<Duration>(threshold, std::chrono::milliseconds(1))),
      handler_(std::move(handler)) {}

StallDetector::~StallDetector() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_requested_.notify_one();
  thread_.join();
}

void StallDetector::work_on(std::string_view name) {
  const std::lock_guard lock(mutex_);
  name_ = name;
  if (!busy_since_) busy_since_ = std::chrono::steady_clock::now();
}

void StallDetector::rest() {
  const std::lock_guard lock(mutex_);
  busy_since_.reset();
  reported_ = false;
}

void StallDetector::watch() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const TimePoint now = std::chrono::steady_clock::now();
    const TimePoint start = reported_ ? now : busy_since_.value_or(now);
    if (now - start < threshold_) {
      stop_requested_.wait_until(lock, start + threshold_);
      continue;
    }
    reported_ = true;
    const Stall stall{now - start, name_};
    lock.unlock();
    handler_(stall);
    lock.lock();
  }
}

}  // namespace detail
}  // namespace fibloop
