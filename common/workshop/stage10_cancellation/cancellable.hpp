// A promise whose work can be asked to stop.
#pragma once

#include "promise.hpp"

/// What work ends with when it has stopped as asked. That is no failure, so it is no
/// std::exception: code that catches errors and tries again must not catch it.
struct Cancelled {};

template <typename T = std::monostate>
class Cancellable : public Promise<T> {
 public:
  Cancellable(Promise<T> promise, Callback stop)
      : Promise<T>(std::move(promise)), stop_(std::move(stop)) {}

  /// Only asks. The promise settles when the work has ended: with Cancelled, or with its result if
  /// that was quicker.
  void cancel() const {
    if (!this->pending()) return;
    trace::note("asks some work to stop");
    stop_();
  }

 private:
  Callback stop_;
};
