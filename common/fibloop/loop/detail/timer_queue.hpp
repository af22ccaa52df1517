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
    // This is std::push_heap, except that the entry is written once, where it belongs.
    const Entry entry{deadline, key};
    std::size_t hole = heap_.size();
    heap_.emplace_back();
    while (hole > 0 && later(heap_[(hole - 1) / 2], entry)) {
      heap_[hole] = heap_[(hole - 1) / 2];
      hole = (hole - 1) / 2;
    }
    heap_[hole] = entry;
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
    if (++stale_ > heap_.size() / 4 * 3) remove_stale_entries();
  }

 private:
  // With no branch on what each look-up finds, the processor can do many of them at once.
  [[gnu::noinline]] void remove_stale_entries() {
    std::size_t kept = 0;
    for (const Entry entry : heap_) {
      heap_[kept] = entry;
      kept += is_stale(entry) ? 0 : 1;
    }
    heap_.resize(kept);
    std::make_heap(heap_.begin(), heap_.end(), later);
    stale_ = 0;
  }

  // Ids grow, so ties go in the order of creation.
  static constexpr auto later = [](const Entry& a, const Entry& b) {
    return a.deadline != b.deadline ? a.deadline > b.deadline : a.key.id > b.key.id;
  };
  bool is_stale(const Entry& entry) const {
    return registry_.key_at(entry.key.slot).id != entry.key.id;
  }

  Registry& registry_;
  std::vector<Entry> heap_;
  std::size_t stale_ = 0;
};

}  // namespace fibloop::detail
