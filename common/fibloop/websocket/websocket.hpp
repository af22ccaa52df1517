// A WebSocket server, for a route of the HTTP server. Each client gets a task.
#pragma once

#include <compare>
#include <vector>

#include <fibloop/async/operation.hpp>
#include <fibloop/async/spawn.hpp>
#include <fibloop/http/message.hpp>

namespace fibloop::websocket {

namespace detail {
class Outgoing;
class Peer;
struct ServerState;
struct Broadcast;
}  // namespace detail

struct Message {
  std::string data{};
  bool binary = false;  ///< Otherwise `data` is valid UTF-8.
};

/// How a client went.
struct CloseStatus {
  enum class Cause : std::uint8_t {
    closed,          ///< It sent a close, on its own or to answer ours.
    protocol_error,  ///< It broke the protocol, or sent a message that is too large.
    lost,            ///< The connection ended or was dropped before either.
  };

  Cause cause = Cause::lost;
  /// If it closed, its code, or 1005 if it gave none. For a protocol error 1002, 1007 or 1009. If
  /// it was lost, 1006.
  int code = 1006;
  /// If it closed, its own words: UTF-8, and often empty. Otherwise ours, for a log.
  std::string reason{};

  bool operator==(const CloseStatus&) const = default;
};

/// Copies refer to the same connection, and stay safe to use after it has closed.
class Socket {
 public:
  explicit Socket(std::shared_ptr<detail::Peer> peer) : peer_(std::move(peer)) {}

  /// The next message, or nothing once the connection is over, for whatever reason. One task at a
  /// time may wait. Cancelling it loses no message.
  Operation<std::optional<Message>> receive() const;

  /// Waits for room, and queues a message. Gives true, or false if the connection is over. A
  /// cancelled one has sent nothing. `send` throws std::invalid_argument if the text is not UTF-8.
  Operation<bool> send(std::string_view text) const;
  Operation<bool> send_binary(std::string_view bytes) const;

  /// Resolves once the client has gone: it has sent its close, or the connection has ended. Race
  /// long work against it. Messages that came earlier may still wait for `receive`.
  Promise<> departure() const;
  /// Says how it went, once the messages before its close have been read.
  Promise<CloseStatus> close_status() const;

  /// Starts the closing handshake, after what is queued. Safe to repeat. Throws
  /// std::invalid_argument for a code that RFC 6455 does not allow, and for a reason that is not
  /// UTF-8 or has more than 123 bytes.
  void close(int code = 1000, std::string_view reason = {}) const;

  /// So that sockets can be kept in a std::set.
  std::strong_ordering operator<=>(const Socket&) const = default;

 private:
  friend struct detail::Broadcast;

  detail::Peer& peer() const;

  std::shared_ptr<detail::Peer> peer_;
};

/// Checks and frames a message once, however many sockets get it.
struct detail::Broadcast {
  static void send(auto&& sockets, std::string_view payload, bool binary) {
    with_frame(payload, binary, [&sockets](const Outgoing& frame) {
      for (const Socket& socket : sockets) queue(socket, frame);
    });
  }
  static void with_frame(std::string_view payload, bool binary,
                         Function<void(const Outgoing&)> use);
  static void queue(const Socket& socket, const Outgoing& frame);
};

/// Queues a text for each Socket of a range, such as a std::set, and waits for none. A client that
/// lags by `max_queued` is dropped, and one that has gone is skipped. If the text is not UTF-8, it
/// throws std::invalid_argument and sends nothing.
void broadcast(auto&& sockets, std::string_view text) {
  detail::Broadcast::send(sockets, text, /*binary=*/false);
}

void broadcast_binary(auto&& sockets, std::string_view bytes) {
  detail::Broadcast::send(sockets, bytes, /*binary=*/true);
}

struct Options {
  std::size_t max_message = std::size_t{1024} * 1024;  ///< A larger one closes with 1009.
  /// Unsent bytes, besides the largest message, beyond which a further message drops the client.
  std::size_t max_queued = std::size_t{4} * 1024 * 1024;
  /// A client that is silent for this long gets a ping, and as long again to answer.
  Delay ping_interval = std::chrono::seconds(30);
  /// Once the client has gone or the server shuts down: how long the task has for each `receive`,
  /// until one gives nothing or the task ends. After that it is cancelled. It is also how long the
  /// client has to answer our close. If it is still behind with its reading, it has at least 30 s.
  Delay close_limit = std::chrono::seconds(5);
  /// Whose pages may connect, besides the server's own: "https://example.org", or "*" for all.
  std::vector<std::string> allowed_origins{};
  /// Closes with 1001 once the task has waited this long in `receive`, with no message either way.
  Delay idle_limit = Duration::max();
};

/// Destroying it closes its connections at once, and cancels their tasks. In a fiber it then waits
/// until those have ended.
class Server {
 public:
  explicit Server(Options options = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// The response for the HTTP handler to return: a refusal, or an upgrade after which
  /// `talk(socket)` is spawned, as a coroutine if it returns a Promise and otherwise as a fiber.
  /// When it ends, the socket closes with 1000, or with 1011 after an exception.
  template <typename Talk>
  http::Response accept(const http::Request& request, Talk talk) {
    return upgrade(request, [talk = std::move(talk)](Socket socket) mutable -> Promise<> {
      if constexpr (fibloop::detail::IsPromise<std::invoke_result_t<Talk&, Socket&>>) {
        return talk(socket);
      } else {
        return spawn([talk = std::move(talk), socket]() mutable { talk(socket); });
      }
    });
  }

  /// Closes each socket with 1001 once its task has dealt with the messages that have arrived, read
  /// or not. Resolves when all sockets and tasks have ended. Give it a `timeout` for a grace
  /// period. That works as for the HTTP server.
  Promise<> shutdown();

 private:
  http::Response upgrade(const http::Request& request, Function<Promise<>(Socket)> talk);

  std::shared_ptr<detail::ServerState> state_;
};

}  // namespace fibloop::websocket
