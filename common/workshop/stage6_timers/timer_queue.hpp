// The pending timers, as a heap with the earliest deadline on top.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <unordered_map>
#include <vector>

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;  // Unlike the time of day, it never jumps.
using Duration = Clock::duration;
using Callback = std::function<void()>;
using TimerId = std::uint64_t;  // From 1, so 0 can stand for no timer.

class TimerQueue {
 public:
  bool empty() const { return callbacks_.empty(); }
  Clock::time_point next_deadline() const { return heap_.front().first; }

  TimerId push(Clock::time_point deadline, Callback callback) {
    callbacks_.emplace(++last_id_, std::move(callback));
    heap_.emplace_back(deadline, last_id_);  // Ids grow, so equal deadlines keep their order.
    std::ranges::push_heap(heap_, std::greater());
    return last_id_;
  }

  /// Takes out the earliest timer, and returns its callback: an empty one if it was cancelled.
  Callback pop() {
    std::ranges::pop_heap(heap_, std::greater());
    auto node = callbacks_.extract(heap_.back().second);
    heap_.pop_back();
    return node ? std::move(node.mapped()) : nullptr;
  }

  /// A heap cannot search its middle, so the entry stays there until most entries are stale.
  void cancel(TimerId id) {
    callbacks_.erase(id);
    if (heap_.size() <= 2 * callbacks_.size()) return;
    std::erase_if(heap_, [&](const auto& entry) { return !callbacks_.contains(entry.second); });
    std::ranges::make_heap(heap_, std::greater());
  }

 private:
  std::vector<std::pair<Clock::time_point, TimerId>> heap_;
  std::unordered_map<TimerId, Callback> callbacks_;
  TimerId last_id_ = 0;
};
