// The service over HTTP: `GET /fib/N`, and at `/ws` a WebSocket with one request a message.
#pragma once

#include <capstone/server.hpp>

namespace capstone {

/// Starts to serve, until the function that it returns is destroyed. Calling that function stops
/// listening, and resolves once every client has its answers and is gone.
/// In a build without fibloop::websocket it throws std::runtime_error, which says what to install.
fibloop::Function<fibloop::Promise<>()> serve_web(fibloop::Listener listener,
                                                  Calculator& calculator,
                                                  const ServerOptions& options);

}  // namespace capstone
