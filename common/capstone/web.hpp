// The service over HTTP: `GET /fib/N`, and at `/ws` a WebSocket with one request a message.
#pragma once

#include <memory>

#include <capstone/calculator.hpp>
#include <capstone/frontend.hpp>
#include <fibloop/io/listener.hpp>

namespace capstone {

/// In a build without fibloop::websocket it throws std::runtime_error, which says what to install.
std::unique_ptr<Frontend> serve_web(fibloop::Listener listener, Calculator& calculator,
                                    const FrontendOptions& options);

}  // namespace capstone
