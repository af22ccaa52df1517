// How a piece of work ended: with a value or with an exception.
#pragma once

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

namespace fibloop {

/// What stands for a T in a container: T itself, or an empty value for void.
template <typename T>
using Value = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

template <typename T>
struct Outcome {
  std::optional<Value<T>> value{};
  std::exception_ptr error{};

  bool ok() const { return value.has_value(); }

  /// Moves the value out, or throws the error.
  T take() {
    if (!ok()) std::rethrow_exception(error);
    if constexpr (!std::is_void_v<T>) return std::move(*value);
  }
};

/// Calls `function`, and keeps what it returns or throws.
template <typename Function, typename T = std::invoke_result_t<Function&>>
Outcome<T> outcome_of(Function&& function) {
  try {
    if constexpr (std::is_void_v<T>) {
      function();
      return {std::monostate{}};
    } else {
      return {function()};
    }
  } catch (...) {
    return {std::nullopt, std::current_exception()};
  }
}

}  // namespace fibloop
