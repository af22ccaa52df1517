// What the contenders answer, and what the load expects. contender.go and contender.mjs repeat the
// first.
#pragma once

#include <string>
#include <string_view>

namespace bench {

inline constexpr std::string_view short_body = "Hello, world!\n";
inline const std::string page_body(std::size_t{4} * 1024, 'x');
inline const std::string large_body(std::size_t{64} * 1024, 'x');
inline const std::string bulk_body(std::size_t{1024} * 1024, 'x');
inline constexpr int shelves = 50;  // Each has a route.

}  // namespace bench
