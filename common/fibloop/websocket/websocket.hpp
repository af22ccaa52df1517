// A WebSocket server, for a route of the HTTP server. Each client gets a task.
#pragma once

#include <compare>
#include <vector>

#include <fibloop/async/spawn.hpp>
#include <fibloop/http/message.hpp>

namespace fibloop::websocket {

namespace detail {
class Peer;
struct Hub;
}  // namespace detail

struct Message {
  std::string data;
  bool binary = false;  ///< Otherwise `data` is valid UTF-8.
};

/// Copies refer to the same connection, and stay safe to use after it has closed.
class Socket {
 public:
  explicit Socket(std::shared_ptr<detail::Peer> peer) : peer_(std::move(peer)) {}

  /// The next message, or nothing once the connection is over, for whatever reason. One task at a
  /// time may wait. Cancelling it loses no message.
  Promise<std::optional<Message>> receive() const;

  /// Queues UTF-8 text. Resolves to true when there is room for more, and to false if the
  /// connection is over. A broadcast need not wait: a client that lags by `max_queued` is dropped.
  Promise<bool> send(std::string_view text) const;
  Promise<bool> send_binary(std::string_view bytes) const;

  /// Starts the closing handshake, after what is queued. Safe to repeat. Throws
  /// std::invalid_argument for a code that RFC 6455 does not allow.
  void close(int code = 1000) const;

  /// So that sockets can be kept in a std::set.
  std::strong_ordering operator<=>(const Socket&) const = default;

 private:
  std::shared_ptr<detail::Peer> peer_;
};

struct Options {
  std::size_t max_message = std::size_t{1024} * 1024;  ///< A larger one closes with 1009.
  std::size_t max_queued = std::size_t{4} * 1024 * 1024;
  /// A client that is silent for this long gets a ping, and as long again to answer.
  Delay ping_interval = std::chrono::seconds(30);
  /// How long a closing handshake may go without progress.
  Delay close_limit = std::chrono::seconds(5);
  /// Whose pages may connect, besides the server's own: "https://example.org", or "*" for all.
  std::vector<std::string> allowed_origins;
};

/// Destroying it closes its connections at once, and cancels their tasks.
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
    return upgrade(request, [talk = std::move(talk)](Socket socket) mutable {
      return spawn([talk = std::move(talk), socket]() mutable { return talk(socket); });
    });
  }

  /// Closes each socket with 1001 once its task has dealt with the messages received so far.
  /// Resolves when the last one is gone. Give it a `timeout` for a grace period.
  Promise<> shutdown();

 private:
  http::Response upgrade(const http::Request& request, Function<Promise<>(Socket)> start);

  std::shared_ptr<detail::Hub> hub_;
};

}  // namespace fibloop::websocket
