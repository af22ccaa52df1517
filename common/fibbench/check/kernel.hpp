// What the kernel can tell about a server from outside, through /proc. Each function gives nothing
// if the server is out of sight: on another machine, in a container, or another user's.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>

#include <fibloop/os/socket.hpp>

namespace bench::check {

/// One of this machine's TCP sockets.
struct TcpSocket {
  std::size_t unread = 0;  ///< Bytes that have arrived and that its owner has not read.
  std::size_t unsent = 0;  ///< Bytes that its owner has written and that the peer has not taken.
  std::size_t inode = 0;

  bool accepted() const { return inode != 0; }
  bool operator==(const TcpSocket&) const = default;
};

std::optional<TcpSocket> server_end_of(const fibloop::os::Socket& client);

/// The process that listens at this address. Of several, the one with the lowest id.
std::optional<pid_t> listener_at(const fibloop::os::Address& address);

/// A descendant of the process that holds this socket, although the process itself has closed it.
std::optional<pid_t> heir_of(pid_t process, std::size_t inode);

/// This process, or else a descendant of it, if it listens on a TCP port.
std::optional<pid_t> listener_among(pid_t process);

enum class Call { read, write, accept, poll, sleep, other };

/// The kind of system call in which the process's main thread sleeps.
std::optional<Call> sleeping_call(pid_t process);

/// Whether a thread of the process or its descendants runs, or waits only for a free core.
bool is_runnable(pid_t process);

/// Whether it holds an eventfd that has been written to and not read since.
bool has_unread_eventfd(pid_t process);

/// How many TCP segments with data this socket has received.
std::size_t segments_received(const fibloop::os::Socket& socket);

}  // namespace bench::check
