// A listening socket that leaves clients waiting while no descriptor is free for them.
#pragma once

#include <chrono>
#include <limits>
#include <optional>
#include <string>

#include <fibloop/os/socket.hpp>

namespace fibloop::os {

class Acceptor {
 public:
  static constexpr int no_ceiling = std::numeric_limits<int>::max();
  static constexpr std::chrono::milliseconds retry_delay{50};

  /// Every socket that it accepts has a number below `ceiling`, which is what select needs, and
  /// leaves `spare` descriptors for other work.
  explicit Acceptor(Socket socket, int ceiling = no_ceiling, int spare = 0);

  /// The next waiting client, or nothing if there is none or no descriptor is free for it.
  /// In that case the client stays in the kernel's backlog, and the cause is logged once.
  std::optional<Socket> try_accept();

  /// Whether the last try found no room. The socket then stays readable, so waiting for it would
  /// spin: wait for `retry_delay` instead.
  bool full() const { return full_; }

  const Socket& socket() const { return socket_; }

 private:
  void report_full(const std::string& cause);

  Socket socket_;
  int select_ceiling_;
  int ceiling_;
  bool full_ = false;
  bool logged_ = false;
};

}  // namespace fibloop::os
