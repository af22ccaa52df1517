// A TCP or Unix socket. Each method is one system call; waiting and retrying are up to the caller.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include <fibloop/os/address.hpp>
#include <fibloop/os/descriptor.hpp>

namespace fibloop::os {

/// `read` and `write` block. Their `try_` twins pass MSG_DONTWAIT, the per-call form of O_NONBLOCK,
/// and come back at once. Failures throw std::system_error; a closed peer never raises SIGPIPE.
class Socket {
 public:
  /// The most that one read returns.
  static constexpr std::size_t read_size = 4096;

  /// Sockets that share a port all listen on it, and the kernel gives each some of the clients.
  enum class Port { exclusive, shared };

  explicit Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  /// Binds and listens. The connections that it accepts send small writes at once (TCP_NODELAY).
  static Socket listen(const Address& address, int backlog, Port port = Port::exclusive);

  /// Starts to connect, in non-blocking mode. Once the socket is writable, `error` has the outcome.
  static Socket start_connect(const Address& address);

  /// Two local sockets, connected to each other.
  static std::pair<Socket, Socket> pair();

  /// Lets other sockets listen on this one's port from now on.
  void share_port();

  /// The next waiting connection, or nothing if there is none.
  std::optional<Socket> try_accept();

  /// Blocks until bytes arrive. An empty string means that the peer has finished sending.
  std::string read();
  /// Like `read`, but returns nothing instead of blocking.
  std::optional<std::string> try_read();
  /// Reads into the caller's buffer, without blocking. Returns how many bytes.
  std::optional<std::size_t> try_read(std::span<char> buffer);

  /// Blocks until the kernel takes some bytes, and returns how many: perhaps not all.
  [[nodiscard]] std::size_t write(std::string_view bytes);
  /// Like `write`, but returns 0 instead of blocking.
  [[nodiscard]] std::size_t try_write(std::string_view bytes);
  /// Like `try_write`, for two pieces in one system call.
  std::size_t try_write_both(std::string_view first, std::string_view second);

  /// Tells the peer that nothing more will be sent. Reading goes on.
  void shutdown_write();
  /// Makes closing it, even by a crash, reset a TCP connection. The peer then gets an error, and
  /// not what looks like the end of its input.
  void reset_on_close(bool reset = true);

  /// Takes the socket's pending error, if it has one.
  std::error_code error();

  Address local_address() const;
  Address peer_address() const;
  int number() const { return descriptor_.number(); }

 private:
  Descriptor descriptor_;
};

}  // namespace fibloop::os
