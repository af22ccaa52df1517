#include <fibloop/async/errors.hpp>

#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>

namespace fibloop {
namespace {

struct UnobservedHook {
  Function<void(std::exception_ptr)> function;
  ~UnobservedHook() { alive = nullptr; }
  // Promises may still be dying after this thread's hook has.
  static inline constinit thread_local UnobservedHook* alive = nullptr;
};

std::string summarise(const std::vector<std::exception_ptr>& errors) {
  if (errors.empty()) return "there was nothing to wait for";
  return "every attempt failed, the first with: " + message_of(errors.front());
}

/// Returns whether it was printed, and not given to a hook.
bool print_or_call_hook(std::string_view what, const std::exception_ptr& error,
                        std::string_view where) {
  if (is_cancellation(error)) return false;
  if (UnobservedHook::alive != nullptr) {
    UnobservedHook::alive->function(error);
    return false;
  }
  const std::string line =
      fmt::format("{}{}{}: {}\n", what, where.empty() ? "" : " in ", where, message_of(error));
  std::fputs(line.c_str(), stderr);
  return true;
}

}  // namespace

AllFailed::AllFailed(std::vector<std::exception_ptr> causes)
    : std::runtime_error(summarise(causes)), errors(std::move(causes)) {}

DroppedValue::DroppedValue(std::string_view source)
    : std::runtime_error(fmt::format("a value from {} is dropped, as nobody took it: keep its "
                                     "promise in a variable to take it",
                                     source)) {}

const std::exception_ptr& cancellation() {
  // Never deleted, because loops end while static variables are being destroyed.
  static const auto* const shared = new std::exception_ptr(std::make_exception_ptr(Cancelled()));
  return *shared;
}

const std::exception_ptr& detail::stray_cancellation() {
  static const auto* const shared = new std::exception_ptr(std::make_exception_ptr(Cancelled()));
  return *shared;
}

bool is_cancellation(const std::exception_ptr& error) {
  return error == cancellation() || is_error<Cancelled>(error);  // The first needs no throw.
}

std::string message_of(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
    return "no error";
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (const Cancelled& cancelled) {
    return cancelled.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

void on_unobserved_error(Function<void(std::exception_ptr)> hook) {
  thread_local UnobservedHook holder;
  holder.function = std::move(hook);
  UnobservedHook::alive = holder.function ? &holder : nullptr;
}

void log_error(const std::exception_ptr& error, std::string_view where) {
  print_or_call_hook("error", error, where);
}

void report_unobserved(const std::exception_ptr& error, std::string_view where) {
  if (error == detail::stray_cancellation()) {
    const std::logic_error explanation(
        "a task ended early, because it waited for a promise that had been cancelled already, as "
        "timeout(), race() and any() do to theirs: shield() the promise there, or catch Cancelled");
    return report_unobserved(std::make_exception_ptr(explanation), where);
  }
  if (!print_or_call_hook("unobserved error", error, where)) return;
  std::exception_ptr* const first = detail::first_unobserved_error;
  if (first != nullptr && !*first) *first = error;
}

void detail::refuse_empty_promise() {
  throw std::logic_error("an empty Promise has nothing to wait for");
}

void detail::report_lost_standard_output(const std::exception_ptr& error) {
  report_unobserved(error);
  if (UnobservedHook::alive != nullptr || first_unobserved_error != nullptr) return;
  // glibc lets a handler call exit again: the other handlers still run, and the last code counts.
  const auto fail_instead = [](int code, void* /*unused*/) {
    if (code == EXIT_SUCCESS) std::exit(EXIT_FAILURE);
  };
  ::on_exit(fail_instead, nullptr);
}

}  // namespace fibloop
