// What the kernel can tell about a server from outside, through /proc. Each function gives nothing
// if the server is out of sight: on another machine, in a container, or another user's.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>

#include <fibloop/os/socket.hpp>

namespace bench::check {

/// The server's end of a connection.
struct ServerEnd {
  bool accepted = false;
  std::size_t unread = 0;  ///< Bytes that have arrived and that the server has not read.
  std::size_t unsent = 0;  ///< Bytes that it has written and that the client has not taken.

  bool operator==(const ServerEnd&) const = default;
};

std::optional<ServerEnd> server_end_of(const fibloop::os::Socket& client);

/// The process that listens at this address. Of several, the one with the lowest id.
std::optional<pid_t> listener_at(const fibloop::os::Address& address);

enum class Call { read, write, other };

/// The kind of system call in which the process's main thread sleeps.
std::optional<Call> sleeping_call(pid_t process);

}  // namespace bench::check
