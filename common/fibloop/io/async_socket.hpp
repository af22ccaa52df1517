// A connection for tasks, which read and write as if the calls blocked.
#pragma once

#include <fibloop/async/fiber.hpp>
#include <fibloop/async/operation.hpp>
#include <fibloop/io/detail/owned_stream.hpp>
#include <fibloop/io/unexpected_end.hpp>

namespace fibloop {

/// What to make of input that ends in the middle of a line. A file often does, and so does the
/// command of a client that was cut off.
enum class LastLine { may_lack_ending, needs_ending };

/// `receive` and `send` give operations, for coroutines, chains, races and deadlines. `read` and
/// `write` await them in a fiber. One task at a time may read, and any number may write.
/// Once the connection has failed, every call fails with that error.
///
/// Destroying it ends the connection, and what was written is still delivered.
class AsyncSocket {
 public:
  /// Sends that may wait for their turn. One more is rejected with std::length_error.
  static constexpr std::size_t max_waiting_sends = 65536;
  static constexpr std::size_t default_max_line = std::size_t{64} * 1024;
  static constexpr std::size_t default_max_block = std::size_t{16} * 1024 * 1024;

  explicit AsyncSocket(Connection connection, StreamLimits limits = {});

  // The reads can be mixed. One that is cancelled, times out or rejects has taken nothing. An item
  // of more than `max_size` bytes rejects with std::length_error, as soon as that is certain.

  /// The next bytes, or none at the end of input.
  Operation<std::string> receive();
  std::string read(SourceLine place = SourceLine::here()) { return await(receive(), place); }

  /// The next line without its "\n" or "\r\n", or std::nullopt at the end of input. A last line
  /// that needs an ending and has none rejects with UnexpectedEnd.
  Operation<std::optional<std::string>> receive_line(std::size_t max_size = default_max_line,
                                                     LastLine last = LastLine::may_lack_ending);
  std::optional<std::string> read_line(std::size_t max_size = default_max_line,
                                       LastLine last = LastLine::may_lack_ending,
                                       SourceLine place = SourceLine::here());

  /// The bytes before the next `delimiter`, which is taken too, or std::nullopt at the end of
  /// input. If the input ends with bytes that no delimiter follows, it rejects with UnexpectedEnd.
  Operation<std::optional<std::string>> receive_until(std::string_view delimiter,
                                                      std::size_t max_size = default_max_line);
  std::optional<std::string> read_until(std::string_view delimiter,
                                        std::size_t max_size = default_max_line,
                                        SourceLine place = SourceLine::here()) {
    return await(receive_until(delimiter, max_size), place);
  }

  /// The next `size` bytes, or UnexpectedEnd. It has a bound as the size often comes from the peer.
  Operation<std::string> receive_exactly(std::size_t size,
                                         std::size_t max_size = default_max_block);
  std::string read_exactly(std::size_t size, std::size_t max_size = default_max_block,
                           SourceLine place = SourceLine::here()) {
    return await(receive_exactly(size, max_size), place);
  }

  /// Waits for room, and queues the bytes. Any size will do. Sends go out whole, in the order in
  /// which they began, and a cancelled one has sent nothing. One that has not begun when the socket
  /// is flushed, closed or destroyed begins then.
  Operation<> send(std::string bytes);
  void write(std::string_view bytes, SourceLine place = SourceLine::here());

  /// Resolves when the kernel has taken all that was sent so far. Rejects if it could not.
  Promise<> flush();
  /// Sends all that, and closes as BasicStream::end does. Rejects if the peer could not be given
  /// it all. Cancelling either call ends only the wait.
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
