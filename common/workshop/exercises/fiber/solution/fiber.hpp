// The smallest useful fiber: a function with a stack of its own, which can pause at any depth.
//
// A boost::context::fiber is a place where some stack has paused, and it can be used once.
// `std::move(place).resume()` jumps there. When something jumps back, it returns where that paused.
#pragma once

#include <exception>
#include <functional>
#include <stdexcept>
#include <utility>

#include <boost/context/fiber.hpp>

class Fiber {
 public:
  explicit Fiber(std::function<void()> function)
      : function_(std::move(function)),
        inside_([this](Place&& caller) { return run(std::move(caller)); }) {}
  Fiber(const Fiber&) = delete;  // Its stack points at this object.

  bool finished() const { return !inside_; }

  /// Runs the function until it suspends or ends. An exception that ends it is thrown here.
  /// It may be called from another fiber. Throws std::logic_error if this one has finished.
  void resume() {
    if (finished()) throw std::logic_error("cannot resume a fiber that has finished");
    Fiber* const outer = std::exchange(current, this);
    inside_ = std::move(inside_).resume();
    current = outer;
    if (error_) std::rethrow_exception(error_);
  }

  /// Pauses the fiber that calls it. Throws std::logic_error if no fiber does.
  static void suspend() {
    Fiber* const self = current;
    if (self == nullptr) throw std::logic_error("there is no fiber to suspend");
    self->outside_ = std::move(self->outside_).resume();
  }

 private:
  using Place = boost::context::fiber;

  /// The first function on the new stack. It returns the place to jump to at its end.
  Place run(Place&& caller) {
    outside_ = std::move(caller);
    try {
      function_();
    } catch (const std::exception&) {  // Not `...`: Boost unwinds a paused fiber with an exception.
      error_ = std::current_exception();  // It cannot unwind from one stack to another.
    }
    return std::move(outside_);
  }

  static inline Fiber* current = nullptr;  // The innermost fiber that is running.

  std::function<void()> function_;
  std::exception_ptr error_;
  Place outside_;  // While the fiber runs: where `resume` waits.
  Place inside_;   // While it does not: where it has paused. Empty once it has finished.
};
