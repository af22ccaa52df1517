// Writes a response's status line and headers.
#pragma once

#include <fmt/format.h>

#include <fibloop/http/parser.hpp>

namespace fibloop::http::detail {

/// How every response starts.
inline constexpr std::string_view version_prefix = "HTTP/1.1 ";

constexpr bool may_have_body(int status) { return status >= 200 && status != 204 && status != 304; }

/// Appends all that follows `version_prefix`, up to the body. It adds the date, a default type, and
/// the fields that say where the body ends and whether the connection does.
void append_head(fmt::memory_buffer& out, const Response& response, const Framing& framing);

}  // namespace fibloop::http::detail
