// What the kernel holds for a connection, which its stream cannot see.
#pragma once

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <fibloop/io/transport.hpp>

namespace fibloop::http::detail {

/// Bytes that have arrived and have not been read.
inline std::size_t unread_in_kernel(const Transport& transport) {
  int count = 0;
  return ::ioctl(transport.number(), FIONREAD, &count) == 0 ? count : 0;
}

/// Bytes that have been written, and that the peer has not taken yet. There can be megabytes.
inline std::size_t unsent_in_kernel(const Transport& transport) {
  int count = 0;
  return ::ioctl(transport.number(), SIOCOUTQ, &count) == 0 ? count : 0;
}

/// Whether the peer has ended its output, even if unread bytes still stand before that end.
inline bool end_has_arrived(const Transport& transport) {
  pollfd request{.fd = transport.number(), .events = POLLRDHUP};
  return ::poll(&request, 1, 0) > 0;
}

}  // namespace fibloop::http::detail
