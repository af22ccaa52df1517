// What identifies a task in a message: its number, its name, and the line that started it.
#pragma once

#include <cstdint>
#include <string>

#include <fmt/format.h>

namespace fibloop {

/// A place in the source. As a default argument, `SourceLine::here()` is the caller's place.
/// (It stands in for std::source_location, which clang 14 lacks.)
struct SourceLine {
  const char* file = "";
  int line = 0;

  static constexpr SourceLine here(const char* file = __builtin_FILE(),
                                   int line = __builtin_LINE()) {
    return {file, line};
  }
};

struct TaskLabel {
  std::uint64_t id = 0;
  std::string name{};  ///< May be empty.
  SourceLine start{};
};

}  // namespace fibloop

/// Writes "task 3 (name), started at main.cpp:12".
template <>
struct fmt::formatter<fibloop::TaskLabel> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const fibloop::TaskLabel& label, format_context& context) {
    auto out = fmt::format_to(context.out(), "task {}", label.id);
    if (!label.name.empty()) out = fmt::format_to(out, " ({})", label.name);
    return fmt::format_to(out, ", started at {}:{}", label.start.file, label.start.line);
  }
};
