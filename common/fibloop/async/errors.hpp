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

/// Logged, never thrown: work had a value, and nobody can take it. `source` names the work.
struct DroppedValue : std::runtime_error {
  explicit DroppedValue(std::string_view source);
};

/// A Cancelled, to reject a promise with.
const std::exception_ptr& cancellation();
bool is_cancellation(const std::exception_ptr& error);

/// Whether it holds an exception of that type.
template <typename Error>
bool is_error(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
    return false;
  } catch (const Error&) {
    return true;
  } catch (...) {
    return false;
  }
}

/// The exception's `what()`.
std::string message_of(const std::exception_ptr& error);

/// Sets this thread's hook for `log_error` and `report_unobserved`, in place of what they do by
/// default. An empty hook restores that. The hook must not throw.
void on_unobserved_error(Function<void(std::exception_ptr)> hook);

/// For an error that has had its answer, such as a 500: prints a line to standard error, unless it
/// is a cancellation. `where` names the request or the task, if that is known.
void log_error(const std::exception_ptr& error, std::string_view where = "");

/// For an error that nobody could see, such as that of a promise which nobody waited for, or output
/// that could not be sent: prints it too, and makes `run` throw when it ends.
void report_unobserved(const std::exception_ptr& error, std::string_view where = "");

namespace detail {

/// Where `run` collects the first error that the default hook prints. Null outside `run`.
inline constinit thread_local std::exception_ptr* first_unobserved_error = nullptr;

/// The Cancelled that a task gets from a promise that was cancelled before it came to wait. Nobody
/// has asked that task to stop, so this one is reported if it goes unobserved.
const std::exception_ptr& stray_cancellation();

[[noreturn]] void refuse_empty_promise();

/// Like `report_unobserved`. With no hook and no `run` to tell, it turns an exit code of 0 into 1.
void report_lost_standard_output(const std::exception_ptr& error);

}  // namespace detail
}  // namespace fibloop
