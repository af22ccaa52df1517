// A line of waiters, served first come, first served. Event and WaitGroup are built on it. For
// waiters that take something, and so may be raced, see operation_queue.hpp.
#pragma once

#include <list>

#include <fibloop/async/promise.hpp>

namespace fibloop {

/// Each waiter has a promise of a T, and may bring a `Request` that says what it wants. One that is
/// cancelled leaves the line at once. Destroying the queue cancels those who are still in it.
template <typename T = void, typename Request = std::monostate>
class WaitQueue {
 public:
  explicit WaitQueue(WaitReason reason = {"its turn"}) : reason_(reason) {}
  WaitQueue(const WaitQueue&) = delete;
  WaitQueue& operator=(const WaitQueue&) = delete;
  ~WaitQueue() { reject_all(cancellation()); }

  /// Joins the end of the line.
  Promise<T> wait(Request request = {}) {
    const auto place = waiters_.emplace(waiters_.end(), reason_, std::move(request));
    place->result.on_cancel([this, place] {
      waiters_.erase(place);
      if (on_cancel_) on_cancel_();
    });
    return place->result.promise();
  }

  /// Calls back each time that a waiter has been cancelled, and has left.
  void on_cancel(Callback callback) { on_cancel_ = std::move(callback); }

  bool empty() const { return waiters_.empty(); }
  std::size_t size() const { return waiters_.size(); }

  // These three need a waiter.

  /// What the first in line has asked for.
  Request& front() { return waiters_.front().request; }
  /// Takes the first out of the line, for the caller to settle.
  Deferred<T> pop() {
    Deferred<T> first = std::move(waiters_.front().result);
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
  struct Waiter {
    Waiter(WaitReason reason, Request&& wanted) : result(reason), request(std::move(wanted)) {}

    Deferred<T> result;
    [[no_unique_address]] Request request;
  };

  std::list<Waiter, detail::RecyclingAllocator<Waiter>> waiters_;
  WaitReason reason_;
  Callback on_cancel_;
};

}  // namespace fibloop
