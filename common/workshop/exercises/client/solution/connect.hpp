// Opening a connection without holding up the loop.
#pragma once

#include <sys/socket.h>

#include "async_socket.hpp"

/// Suspends this task until it is connected. Throws std::system_error if the server refuses.
inline Socket connect_to(const os::Address& server) {
  const int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
  Socket socket(os::Descriptor(os::checked(::socket(server.family(), type, 0), "make a socket")));
  const int result = connect(socket.number(), server.data(), server.size());
  if (result < 0 && errno != EINPROGRESS) os::throw_errno("connect");
  wait_for(socket.number(), Direction::write);  // It becomes writable on failure too.
  if (const std::error_code error = socket.error()) throw std::system_error(error, "connect");
  return socket;
}
