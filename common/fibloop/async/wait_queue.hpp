// A line of waiters, served first come, first served. Event and WaitGroup are built on it. For
// waiters that take something, and so may be raced, see operation_queue.hpp.
#pragma once

#include <list>

#include <fibloop/async/promise.hpp>

namespace fibloop {

/// Each waiter has a promise of a T. One that is cancelled leaves the line at once. Destroying the
/// queue cancels those who are still in it.
template <typename T = void>
class WaitQueue {
 public:
  explicit WaitQueue(WaitReason reason = {"its turn"}) : reason_(reason) {}
  WaitQueue(const WaitQueue&) = delete;
  WaitQueue& operator=(const WaitQueue&) = delete;
  ~WaitQueue() { reject_all(cancellation()); }

  /// Joins the end of the line.
  Promise<T> wait() {
    const auto place = waiters_.emplace(waiters_.end(), reason_);
    place->on_cancel([this, place] { waiters_.erase(place); });
    return place->promise();
  }

  bool empty() const { return waiters_.empty(); }
  std::size_t size() const { return waiters_.size(); }

  /// Takes the first waiter out of the line, for the caller to settle. There must be one.
  Deferred<T> pop() {
    Deferred<T> first = std::move(waiters_.front());
    first.on_cancel(nullptr);
    waiters_.pop_front();
    return first;
  }
  void resolve_one(Value<T> value = {}) { pop().resolve(std::move(value)); }

  void resolve_all(const Value<T>& value = {}) {
    while (!empty()) resolve_one(value);
  }
  /// `error` is an exception or an exception_ptr.
  void reject_all(const auto& error) {
    while (!empty()) pop().reject(error);
  }

 private:
  std::list<Deferred<T>, detail::RecyclingAllocator<Deferred<T>>> waiters_;
  WaitReason reason_;
};

}  // namespace fibloop
