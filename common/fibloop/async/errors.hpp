// The ways in which a wait can fail, apart from the failure of the work itself.
#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include <fibloop/coro/function.hpp>

namespace fibloop {

struct Cancelled : std::runtime_error {
  Cancelled() : std::runtime_error("cancelled") {}
};

struct TimedOut : std::runtime_error {
  explicit TimedOut(const std::string& what = "timed out") : std::runtime_error(what) {}
};

struct BrokenPromise : std::logic_error {
  BrokenPromise() : std::logic_error("a Deferred was destroyed without settling its promise") {}
};

/// From `await` outside the loop, when nothing is left that could settle the promise.
struct Deadlock : std::logic_error {
  using std::logic_error::logic_error;
};

/// From `any`, when every input was rejected.
struct AllFailed : std::runtime_error {
  explicit AllFailed(std::vector<std::exception_ptr> causes);
  std::vector<std::exception_ptr> errors;  ///< In input order.
};

bool is_cancellation(const std::exception_ptr& error);

/// The exception's `what()`.
std::string message_of(const std::exception_ptr& error);

/// Sets this thread's hook for errors that nobody looked at: a rejected promise that is destroyed
/// unobserved, or a failed stream with no listener. The default, which an empty hook restores,
/// prints a line to standard error. The hook must not throw.
void on_unobserved_error(Function<void(std::exception_ptr)> hook);

/// Calls that hook, unless the error is a cancellation.
void report_unobserved(const std::exception_ptr& error);

}  // namespace fibloop
