// The HTTP request and response that open a WebSocket.
#pragma once

#include <span>

#include <fibloop/http/message.hpp>

namespace fibloop::websocket::detail {

/// A 101 that lacks only its `upgrade`, or a 400, 403 or 426 that says what is wrong.
http::Response answer_handshake(const http::Request& request,
                                std::span<const std::string> allowed_origins);

}  // namespace fibloop::websocket::detail
