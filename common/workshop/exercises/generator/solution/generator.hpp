// The smallest useful generator: it yields ints, and is sent ints.
#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

class Generator {
 public:
  /// What the coroutine and its caller hand to each other.
  struct Exchange {
    int yielded = 0;
    int sent = 0;
    std::exception_ptr error;
  };

  /// The awaiter behind a co_yield. The compiler calls these three, in this order.
  struct Pause {
    Exchange& exchange;
    bool await_ready() const { return false; }
    void await_suspend(std::coroutine_handle<> /*paused*/) const {}  // Back to whoever resumed it.
    int await_resume() const { return exchange.sent; }
  };

  /// The compiler puts one of these in each coroutine's frame, and calls it at the start, at each
  /// co_yield and at the end.
  struct promise_type {
    Exchange exchange;
    Generator get_return_object() { return Generator(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    // It pauses at its end, because the caller still needs the frame.
    std::suspend_always final_suspend() noexcept { return {}; }
    Pause yield_value(int value) {
      exchange.yielded = value;
      return {exchange};
    }
    void return_void() {}
    void unhandled_exception() { exchange.error = std::current_exception(); }
  };

  Generator(Generator&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}

  ~Generator() {
    // A generator that has been moved from has no frame.
    if (handle_) handle_.destroy();
  }

  /// Runs the coroutine to its next co_yield, and returns that value; or nothing if it has ended.
  /// The co_yield at which it was paused gives `sent`. An exception that ends it is thrown here,
  /// once.
  std::optional<int> resume(int sent = 0) {
    if (handle_.done()) return std::nullopt;
    Exchange& exchange = handle_.promise().exchange;
    exchange.sent = sent;
    handle_.resume();
    if (exchange.error) std::rethrow_exception(exchange.error);
    if (handle_.done()) return std::nullopt;
    return exchange.yielded;
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;

  explicit Generator(Handle handle) : handle_(handle) {}

  Handle handle_;
};
