// Where a stream's bytes really go: a socket, a pipe, a terminal, or TLS over another transport.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include <fibloop/loop/detail/explorer.hpp>
#include <fibloop/os/socket.hpp>

namespace fibloop {

/// No call blocks or raises SIGPIPE, and failures throw. Destroying it closes it.
class Transport {
 public:
  virtual ~Transport() = default;

  /// The descriptor to watch before trying again.
  virtual int number() const = 0;
  /// How many bytes: 0 at the end of input, and nothing if it would block.
  virtual std::optional<std::size_t> try_read(std::span<char> buffer) = 0;
  /// How many bytes it took: 0 if it would block.
  virtual std::size_t try_write(std::string_view bytes) = 0;
  /// Like `try_write`, for two pieces, which a socket sends together without a copy.
  virtual std::size_t try_write_both(std::string_view first, std::string_view second) {
    const std::size_t count = first.empty() ? 0 : try_write(first);
    return count < first.size() ? count : count + try_write(second);
  }
  /// Follows the last write, where closing takes time. False if it would block.
  virtual bool try_finish_writing() { return true; }
  /// Tells the peer that no more will come. Only called on one that goes both ways.
  virtual void shutdown_write() {}

  /// A smaller buffer could leave input behind that the descriptor does not announce.
  virtual std::uint32_t smallest_read() const { return 1; }
  /// Where each write is costly: how much a stream should gather before it says that it is full.
  virtual std::uint32_t best_write() const { return 0; }
  /// False for one end of a pipe.
  virtual bool goes(os::Direction /*direction*/) const { return true; }
  /// Whether it is this process's standard output or standard error.
  virtual bool is_standard_output() const { return false; }
  /// The socket at the bottom, for its addresses and options; null if there is none.
  virtual os::Socket* socket() { return nullptr; }

  /// Who is at the other end, even after a reset. A pipe gives `os::Address()`. It never throws.
  os::Address peer_address();
};

/// An open connection with no buffers or callbacks yet. Give it to a Stream or an AsyncSocket.
using Connection = std::unique_ptr<Transport>;

class SocketTransport : public Transport {
 public:
  explicit SocketTransport(os::Socket socket) : socket_(std::move(socket)) {}

  int number() const final { return socket_.number(); }
  std::optional<std::size_t> try_read(std::span<char> buffer) final {
    return socket_.try_read(buffer.first(detail::Explorer::portion(buffer.size())));
  }
  std::size_t try_write(std::string_view bytes) final {
    return socket_.try_write(bytes.substr(0, detail::Explorer::portion(bytes.size())));
  }
  std::size_t try_write_both(std::string_view first, std::string_view second) final {
    if (detail::Explorer::active != nullptr) return Transport::try_write_both(first, second);
    return socket_.try_write_both(first, second);
  }
  void shutdown_write() final { socket_.shutdown_write(); }
  os::Socket* socket() final { return &socket_; }

 private:
  os::Socket socket_;
};

/// Two connected sockets of this process.
std::pair<Connection, Connection> socket_pair();

/// One end of a pipe, a terminal or a file. Its blocking mode is left as it is, because other
/// processes may share it.
Connection one_way(os::Descriptor descriptor, os::Direction direction);

/// Copies of descriptors 0, 1 and 2: closing one leaves the original open.
Connection standard_input();
Connection standard_output();
Connection standard_error();

}  // namespace fibloop
