// The pending timers, as a priority queue with the earliest deadline on top.
#pragma once

#include <algorithm>
#include <vector>

#include <fibloop/loop/clock.hpp>
#include <fibloop/loop/detail/registry.hpp>

namespace fibloop::detail {

/// A heap in which each entry has four children, so that a new one has few levels to climb.
///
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
    heap_.emplace_back();
    sift_up(heap_.size() - 1, {deadline, key});
  }

  /// The next timer to fire, or null.
  const Entry* top() {
    for (; !heap_.empty() && is_stale(heap_.front()); --stale_) pop();
    return heap_.empty() ? nullptr : &heap_.front();
  }

  void pop() {
    // The hole at the top sinks to the bottom, where the last entry fills it.
    std::size_t hole = 0;
    while (first_child(hole) < heap_.size()) {
      const std::size_t child = earliest_child(hole);
      heap_[hole] = heap_[child];
      hole = child;
    }
    if (hole != heap_.size() - 1) sift_up(hole, heap_.back());
    heap_.pop_back();
  }

  /// Call after a queued timer has left the registry.
  void count_cancelled() {
    if (++stale_ > heap_.size() / 4 * 3) remove_stale_entries();
  }

 private:
  static constexpr std::size_t children = 4;
  static std::size_t parent(std::size_t index) { return (index - 1) / children; }
  static std::size_t first_child(std::size_t index) { return index * children + 1; }

  std::size_t earliest_child(std::size_t index) const {
    std::size_t earliest = first_child(index);
    const std::size_t end = std::min(earliest + children, heap_.size());
    for (std::size_t child = earliest + 1; child < end; ++child) {
      if (later(heap_[earliest], heap_[child])) earliest = child;
    }
    return earliest;
  }

  /// Puts the entry in the hole, or as far above it as it belongs.
  void sift_up(std::size_t hole, Entry entry) {
    for (; hole > 0 && later(heap_[parent(hole)], entry); hole = parent(hole)) {
      heap_[hole] = heap_[parent(hole)];
    }
    heap_[hole] = entry;
  }

  // With no branch on what each look-up finds, the processor can do many of them at once.
  [[gnu::noinline]] void remove_stale_entries() {
    std::size_t kept = 0;
    for (const Entry entry : heap_) {
      heap_[kept] = entry;
      kept += is_stale(entry) ? 0 : 1;
    }
    heap_.resize(kept);
    for (std::size_t index = 0; index < kept; ++index) sift_up(index, heap_[index]);
    stale_ = 0;
  }

  // Ids grow, so ties go in the order of creation.
  static bool later(const Entry& a, const Entry& b) {
    return a.deadline != b.deadline ? a.deadline > b.deadline : a.key.id > b.key.id;
  }
  bool is_stale(const Entry& entry) const {
    return registry_.key_at(entry.key.slot).id != entry.key.id;
  }

  Registry& registry_;
  std::vector<Entry> heap_;
  std::size_t stale_ = 0;
};

}  // namespace fibloop::detail
