// Accepts TCP or Unix connections, and pauses while there is no room for another.
#pragma once

#include <limits>

#include <fibloop/async/operation.hpp>
#include <fibloop/io/transport.hpp>

namespace fibloop {

struct ListenerOptions {
  int backlog = 4096;
  /// Accepting pauses while this many of its connections are open.
  std::size_t max_connections = std::numeric_limits<std::size_t>::max();
  /// Accepting also pauses rather than take the process's last few descriptors.
  int spare_descriptors = 0;
};

/// Clients that it has no room for wait in the kernel's backlog. Out of descriptors, it logs the
/// cause once and tries again every 50 ms. Destroying it stops listening; its connections go on.
class Listener {
 public:
  /// Throws std::system_error if it cannot listen there. A Unix socket's file replaces one that a
  /// dead server left behind, and is removed when the listener closes.
  explicit Listener(const os::Address& address, const ListenerOptions& options = {});
  /// "8080" (on loopback), "127.0.0.1:8080", "[::1]:8080" or "unix:/run/app.sock". Port 0 picks a
  /// free one.
  explicit Listener(std::string_view address, const ListenerOptions& options = {})
      : Listener(os::Address::parse(address), options) {}
  /// Takes a socket that listens already. Its file, if it has one, remains the caller's.
  explicit Listener(os::Socket socket, const ListenerOptions& options = {});
  Listener(Listener&&) noexcept;
  Listener& operator=(Listener other) noexcept;
  ~Listener();

  /// With the real port.
  const os::Address& address() const;

  /// Calls `handler` with each connection from now on.
  void serve(Function<void(Connection)> handler);
  /// The next connection. One task at a time may wait, and not beside `serve`.
  Operation<Connection> accept();

  /// Stops listening at once, and cancels a waiting `accept`. Safe to repeat.
  void close();
  /// Closes after handing the clients that wait in the backlog to `serve`'s handler. That is
  /// done in this call, unless they have to wait for room. Resolves when it has stopped listening.
  Promise<> drain();

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace fibloop
