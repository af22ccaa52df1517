// The ways in which a wait can fail, apart from the failure of the work itself.
#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <fibloop/util/function.hpp>

namespace fibloop {

/// A request to stop, on its way out through a task's code. It is no error, and so no
/// std::exception: code that catches errors and tries again does not catch it.
struct Cancelled {
  const char* what() const { return "cancelled"; }
};

struct TimedOut : std::runtime_error {
  explicit TimedOut(const std::string& what = "timed out") : std::runtime_error(what) {}
};

struct BrokenPromise : std::logic_error {
  BrokenPromise() : std::logic_error("a Deferred was destroyed without settling its promise") {}
};

/// From `run`, or `await` outside the loop, when nothing is left that could settle the promise.
struct Deadlock : std::logic_error {
  using std::logic_error::logic_error;
};

/// From `any`, when every input was rejected.
struct AllFailed : std::runtime_error {
  explicit AllFailed(std::vector<std::exception_ptr> causes);
  std::vector<std::exception_ptr> errors;  ///< In input order.
};

/// Reported, never thrown: a loser of `race` or `any` got a value, and nobody can take it.
struct DroppedValue : std::runtime_error {
  DroppedValue();
};

/// A Cancelled, to reject a promise with.
const std::exception_ptr& cancellation();
bool is_cancellation(const std::exception_ptr& error);

/// The exception's `what()`.
std::string message_of(const std::exception_ptr& error);

/// Sets this thread's hook for errors that nobody looked at: a rejected promise that is destroyed
/// unobserved, or output that could not be sent. The default, which an empty hook restores, prints
/// a line to standard error, and makes `run` throw when it ends. The hook must not throw.
void on_unobserved_error(Function<void(std::exception_ptr)> hook);

/// Calls that hook, unless the error is a cancellation. `task` says where it came from, if known.
void report_unobserved(const std::exception_ptr& error, std::string_view task = "");

namespace detail {

/// Where `run` collects the first error that the default hook prints. Null outside `run`.
inline constinit thread_local std::exception_ptr* first_unobserved_error = nullptr;

/// The Cancelled that a task gets from a promise that was cancelled before it came to wait. Nobody
/// has asked that task to stop, so this one is reported if it goes unobserved.
const std::exception_ptr& stray_cancellation();

[[noreturn]] void refuse_empty_promise();

/// Like `report_unobserved`. With no hook and no `run` to tell, it spoils an exit code of 0.
void report_lost_standard_output(const std::exception_ptr& error);
/// Goes to the hook or to standard error, but does not make `run` throw.
void report_dropped_value();

}  // namespace detail
}  // namespace fibloop
