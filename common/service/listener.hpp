// A stage's listening socket, and what it does when descriptors run out.
#pragma once

#include <optional>

#include <fibloop/os/acceptor.hpp>
#include <service/command_line.hpp>

namespace service {

class Listener {
 public:
  static constexpr int no_ceiling = fibloop::os::Acceptor::no_ceiling;

  /// Starts the server (see startup.hpp) and makes SIGINT and SIGTERM end the process at once.
  /// Every socket that it accepts has a number below `ceiling`, which is what select needs.
  explicit Listener(const Options& options, int ceiling = no_ceiling);

  /// Blocks until a client connects.
  fibloop::os::Socket accept();

  /// The next waiting client, or nothing if there is none or no descriptor is free for it.
  std::optional<fibloop::os::Socket> try_accept();

  /// Whether the last `try_accept` had no descriptor for a client that may be waiting.
  bool full() const { return acceptor_.full(); }

  /// The descriptor that becomes readable when `try_accept` is worth calling again. While there is
  /// no room it is a short timer: the socket itself would stay readable, and the server would spin.
  int number() const {
    return acceptor_.full() ? retry_timer_.number() : acceptor_.socket().number();
  }

 private:
  fibloop::os::Acceptor acceptor_;
  fibloop::os::Descriptor retry_timer_;
};

}  // namespace service
