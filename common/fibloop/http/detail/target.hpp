// What a request asks for: its target and its host (RFC 9112, section 3.2).
#pragma once

#include <fibloop/http/message.hpp>

namespace fibloop::http::detail {

/// Sets the request's `path` from its target. If the target is a whole URL, that URL's host
/// replaces the Host header. Throws a Refusal for a target that no handler should see.
void interpret_target(Request& request);

/// Whether it is a name or an address, with or without a port.
bool is_host(std::string_view text);

}  // namespace fibloop::http::detail
