// Turns the errno of a failed system call into an exception.
#pragma once

#include <string_view>

namespace fibloop::os {

/// Throws std::system_error for the current errno. `operation` names what was tried, and on what.
[[noreturn]] void throw_errno(std::string_view operation);

/// Returns a system call's result, or throws if it reports failure.
template <typename Result>
Result checked(Result result, std::string_view operation) {
  if (result < 0) throw_errno(operation);
  return result;
}

}  // namespace fibloop::os
