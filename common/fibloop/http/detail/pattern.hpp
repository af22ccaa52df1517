// The pattern of a route, such as "/users/{id}/files/{path...}".
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fibloop::http::detail {

struct Segment {
  enum class Kind : std::uint8_t { literal, parameter, wildcard };

  Kind kind;
  std::string text;  ///< The literal, or the name in the braces.
};

/// Throws std::invalid_argument for a pattern that is malformed, or that no request could match.
std::vector<Segment> parse_pattern(std::string_view pattern);

/// Takes "/a" from the start of "/a/b", and returns "a". The path must not be empty.
inline std::string_view take_segment(std::string_view& path) {
  const std::string_view segment(path.begin() + 1, std::find(path.begin() + 1, path.end(), '/'));
  path.remove_prefix(1 + segment.size());
  return segment;
}

}  // namespace fibloop::http::detail
