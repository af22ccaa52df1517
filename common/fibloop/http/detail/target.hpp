// What a request asks for: its target and its host (RFC 9112, section 3.2).
#pragma once

#include <fibloop/http/message.hpp>

namespace fibloop::http::detail {

/// Sets the request's `path` from its target. If the target is a whole URL, that URL's host
/// replaces the Host header. Throws a Refusal for a target that no handler should see.
void interpret_target(Request& request);

/// The path in a target, still encoded: "/a%20b" in "/a%20b?x=1" and in "http://host/a%20b".
std::string_view encoded_path(std::string_view target);

/// Whether it is a name or an address, with or without a port.
bool is_host(std::string_view text);

}  // namespace fibloop::http::detail
