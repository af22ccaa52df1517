// A stage's listening socket, and what it does when descriptors run out.
#pragma once

#include <limits>
#include <optional>

#include <fibloop/os/socket.hpp>
#include <service/command_line.hpp>

namespace service {

class Listener {
 public:
  static constexpr int no_ceiling = std::numeric_limits<int>::max();

  /// Starts the server (see startup.hpp) and makes SIGINT and SIGTERM end the process at once.
  /// Every socket that it accepts has a number below `ceiling`, which is what select needs.
  explicit Listener(const Options& options, int ceiling = no_ceiling);

  /// Blocks until a client connects.
  fibloop::os::Socket accept();

  /// The next waiting client, or nothing if there is none or no descriptor is free for it.
  /// In that case the client stays in the kernel's backlog, and the cause is logged once.
  std::optional<fibloop::os::Socket> try_accept();

  /// The descriptor that becomes readable when `try_accept` is worth calling again. While there is
  /// no room it is a short timer: the socket itself would stay readable, and the server would spin.
  int number() const { return full_ ? retry_timer_.number() : socket_.number(); }

 private:
  void back_off(std::string_view cause);

  fibloop::os::Socket socket_;
  fibloop::os::Descriptor retry_timer_;
  int ceiling_;
  bool full_ = false;
  bool logged_ = false;
};

}  // namespace service
