#include <fibloop/async/errors.hpp>

#include <cstdio>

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

}  // namespace

AllFailed::AllFailed(std::vector<std::exception_ptr> causes)
    : std::runtime_error(summarise(causes)), errors(std::move(causes)) {}

bool is_cancellation(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
    return false;
  } catch (const Cancelled&) {
    return true;
  } catch (...) {
    return false;
  }
}

std::string message_of(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
    return "no error";
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

void on_unobserved_error(Function<void(std::exception_ptr)> hook) {
  thread_local UnobservedHook holder;
  holder.function = std::move(hook);
  UnobservedHook::alive = holder.function ? &holder : nullptr;
}

void report_unobserved(const std::exception_ptr& error) {
  if (is_cancellation(error)) return;
  if (UnobservedHook::alive != nullptr) {
    UnobservedHook::alive->function(error);
  } else {
    std::fputs(("unobserved error: " + message_of(error) + '\n').c_str(), stderr);
  }
}

}  // namespace fibloop
