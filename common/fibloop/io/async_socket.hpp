// A connection for tasks, which read and write as if the calls blocked.
#pragma once

#include <fibloop/async/promise.hpp>
#include <fibloop/io/owned_stream.hpp>

namespace fibloop {

/// `receive` and `send` return promises, for coroutines, chains and deadlines. `read` and `write`
/// await them in a fiber. One task may read while another writes, but not two at once.
/// Once the connection has failed, every call fails with that error.
///
/// Destroying it ends the connection, and what was written is still delivered.
class AsyncSocket {
 public:
  explicit AsyncSocket(Connection connection, StreamLimits limits = {});

  /// The next bytes, or none at the end of input. Cancelling it loses no input.
  Promise<std::string> receive();
  std::string read();

  /// Queues the bytes, and settles when there is room for more. Any size will do.
  /// If it is cancelled, only some of them may be sent.
  Promise<> send(std::string bytes);
  void write(std::string_view bytes);

  /// For `flush`, `end_output`, `close` and the transport.
  BasicStream& stream();

 private:
  class Engine;
  Engine& engine();

  std::unique_ptr<detail::OwnedStream, detail::OwnedStream::Release> engine_;
};

}  // namespace fibloop
