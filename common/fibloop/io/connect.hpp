// Opens a connection to a numeric address or a Unix socket.
#pragma once

#include <fibloop/async/promise.hpp>
#include <fibloop/io/transport.hpp>

namespace fibloop {

/// Rejects with std::system_error and the cause, with TimedOut, or with Cancelled, and then leaves
/// no socket, watcher or timer behind.
Promise<Connection> connect(os::Address address, Delay limit = std::chrono::seconds(30));
/// Connects to what `os::Address::parse` reads. Other text rejects with std::invalid_argument.
Promise<Connection> connect(std::string address, Delay limit = std::chrono::seconds(30));

}  // namespace fibloop
