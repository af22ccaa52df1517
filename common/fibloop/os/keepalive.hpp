// A peer that loses its power or its network sends nothing to say so. A connection that only waits
// for input would wait for ever, unless the kernel asks now and then whether the peer is there.
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>

#include <fibloop/os/error.hpp>

namespace fibloop::os {

/// Makes a TCP socket fail once its peer's machine has not answered for about `limit`. The
/// questions also keep a firewall from forgetting the idle connection. A Unix socket needs none.
inline void enable_keepalive(int socket, std::chrono::nanoseconds limit) {
  int family = 0;
  socklen_t size = sizeof family;
  if (::getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &family, &size) == 0 && family == AF_UNIX) return;

  const auto set = [socket](int level, int option, int value) {
    checked(::setsockopt(socket, level, option, &value, sizeof value), "set TCP keepalive");
  };
  // Half of the limit passes in silence, and three questions share the other half.
  const auto sixth =
      static_cast<int>(std::clamp<std::int64_t>(limit / std::chrono::seconds(6), 1, 10'000));
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 3 * sixth);
  set(IPPROTO_TCP, TCP_KEEPINTVL, sixth);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

}  // namespace fibloop::os
