// Turns the errno of a failed system call into an exception.
#pragma once

#include <exception>
#include <string_view>
#include <system_error>

namespace fibloop::os {

/// Throws std::system_error for the current errno. `operation` names what was tried, and on what.
[[noreturn]] void throw_errno(std::string_view operation);

/// Returns a system call's result, or throws if it reports failure.
template <typename Result>
Result checked(Result result, std::string_view operation) {
  if (result < 0) throw_errno(operation);
  return result;
}

/// Whether a call failed for lack of descriptors or kernel memory, and so may succeed later.
bool is_exhaustion(std::error_code error);

/// Whether a failure only means that the other end of a connection or a pipe has gone.
bool is_disconnect(const std::exception& failure);

}  // namespace fibloop::os
