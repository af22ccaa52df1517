// A promise whose work can be asked to stop.
#pragma once

#include "promise.hpp"

/// Work throws this when it has stopped as asked. That is not a failure, so this is not a
/// std::exception: code that catches errors and tries again must not catch it.
struct Cancelled {};

template <typename T = std::monostate>
class Cancellable : public Promise<T> {
 public:
  Cancellable(Promise<T> promise, Callback stop)
      : Promise<T>(std::move(promise)), stop_(std::move(stop)) {}

  /// Asks the work to stop, and returns at once. The promise settles when the work has ended: with
  /// Cancelled, or with its result if the work finished first.
  void cancel() const {
    if (!this->pending()) return;
    trace::note("asks some work to stop");
    stop_();
  }

 private:
  Callback stop_;
};
