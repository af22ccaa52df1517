// A connection for tasks, which read and write as if the calls blocked.
#pragma once

#include <fibloop/async/promise.hpp>
#include <fibloop/io/detail/owned_stream.hpp>

namespace fibloop {

/// `receive` and `send` return promises, for coroutines, chains and deadlines. `read` and `write`
/// await them in a fiber. One task at a time may read, and any number may write.
/// Once the connection has failed, every call fails with that error.
///
/// Destroying it ends the connection, and what was written is still delivered.
class AsyncSocket {
 public:
  /// Sends that may wait for their turn. One more is rejected with std::length_error.
  static constexpr std::size_t max_waiting_sends = 65536;

  explicit AsyncSocket(Connection connection, StreamLimits limits = {});

  /// The next bytes, or none at the end of input. Cancelling it loses no input.
  Promise<std::string> receive();
  std::string read();

  /// Queues the bytes, and settles when there is room for more. Any size will do. Sends go out
  /// whole, in the order of the calls. A cancelled one that had begun goes on, so that the next
  /// does not start in the middle of it. If the socket is dropped meanwhile, it is perhaps cut
  /// short.
  Promise<> send(std::string bytes);
  void write(std::string_view bytes);

  /// Resolves when the kernel has taken all that was sent so far. Rejects if it could not.
  Promise<> flush();
  /// The same, and then closes the connection. Cancelling either ends only the wait.
  Promise<> close();

  /// Who is or was at the other end; `os::Address()` for a pipe.
  os::Address peer_address() const;

  /// For `end_output`, closing at once, and the transport.
  BasicStream& stream();

 private:
  class Engine;
  Engine& engine() const;

  std::unique_ptr<detail::OwnedStream, detail::OwnedStream::Disown> engine_;
};

}  // namespace fibloop
