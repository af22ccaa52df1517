// What the servers answer, and what the load expects. The Go and Node programs repeat their parts.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace bench {

inline constexpr std::string_view short_body = "Hello, world!\n";
inline const std::string page_body(std::size_t{4} * 1024, 'x');
inline const std::string large_body(std::size_t{64} * 1024, 'x');
inline const std::string bulk_body(std::size_t{1024} * 1024, 'x');

/// Work for a handler. Each step needs the one before, so it takes as long in any language.
inline std::string computed_body(int steps) {
  std::uint64_t state = 1;
  for (int step = 0; step < steps; ++step) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
  }
  return std::to_string(state);
}

}  // namespace bench
