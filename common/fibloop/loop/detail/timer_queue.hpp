// The pending timers, as a priority queue with the earliest deadline on top.
#pragma once

#include <algorithm>
#include <vector>

#include <fibloop/loop/clock.hpp>
#include <fibloop/loop/detail/registry.hpp>

namespace fibloop::detail {

/// Most timers are timeouts, which get cancelled. Digging one out of the heap is slow, so its entry
/// just stays, stale, until it reaches the top or stale entries fill most of the heap.
class TimerQueue {
 public:
  struct Entry {
    TimePoint deadline;
    Key key;
  };

  explicit TimerQueue(Registry& registry) : registry_(registry) {}

  void push(TimePoint deadline, Key key) {
    heap_.push_back({deadline, key});
    std::push_heap(heap_.begin(), heap_.end(), later);
  }

  /// The next timer to fire, or null.
  const Entry* top() {
    for (; !heap_.empty() && is_stale(heap_.front()); --stale_) pop();
    return heap_.empty() ? nullptr : &heap_.front();
  }

  void pop() {
    std::pop_heap(heap_.begin(), heap_.end(), later);
    heap_.pop_back();
  }

  /// Call after a queued timer has left the registry.
  void count_cancelled() {
    if (++stale_ <= heap_.size() / 4 * 3) return;
    std::erase_if(heap_, [this](const Entry& entry) { return is_stale(entry); });
    std::make_heap(heap_.begin(), heap_.end(), later);
    stale_ = 0;
  }

 private:
  // Ids grow, so ties go in the order of creation.
  static constexpr auto later = [](const Entry& a, const Entry& b) {
    return a.deadline != b.deadline ? a.deadline > b.deadline : a.key.id > b.key.id;
  };
  bool is_stale(const Entry& entry) const { return registry_.find(entry.key) == nullptr; }

  Registry& registry_;
  std::vector<Entry> heap_;
  std::size_t stale_ = 0;
};

}  // namespace fibloop::detail
