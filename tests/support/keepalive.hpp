// Loopback cannot lose a peer in silence, so tests read what the kernel has been asked to do.
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cstdint>
#include <vector>

namespace support {

/// For each of this process's connections to that port: after how many seconds the kernel would
/// give up on a silent peer, or 0 for never.
inline std::vector<int> keepalive_seconds_to(std::uint16_t port) {
  std::vector<int> limits;
  for (int socket = 0; socket < 1024; ++socket) {
    sockaddr_in peer{};
    socklen_t size = sizeof peer;
    if (::getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size) != 0) continue;
    if (peer.sin_family != AF_INET || ntohs(peer.sin_port) != port) continue;
    const auto get = [&](int level, int option) {
      int value = 0;
      size = sizeof value;
      ::getsockopt(socket, level, option, &value, &size);
      return value;
    };
    const int probing = get(IPPROTO_TCP, TCP_KEEPCNT) * get(IPPROTO_TCP, TCP_KEEPINTVL);
    limits.push_back(get(SOL_SOCKET, SO_KEEPALIVE) * (get(IPPROTO_TCP, TCP_KEEPIDLE) + probing));
  }
  return limits;
}

}  // namespace support
