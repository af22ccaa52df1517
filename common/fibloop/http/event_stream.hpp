// Server-sent events: responses that stay open, and that a browser reads with EventSource.
#pragma once

#include <fibloop/http/message.hpp>

namespace fibloop::http {

struct ServerEvent {
  std::string data{};  ///< Any UTF-8 text. Each CR, LF or CRLF in it arrives as LF.
  std::string type{};  ///< What the page listens for. Without one it is "message".
  std::string id{};    ///< A browser that reconnects sends the last one, as Last-Event-ID.
};

struct EventStreamOptions {
  /// A client that has this many bytes of events waiting when more come has its response ended.
  /// The largest amount that one callback has sent does not count.
  std::size_t max_queued = std::size_t{1024} * 1024;
  /// How often clients get a comment, which keeps proxies from closing and reveals who has gone.
  Delay heartbeat = std::chrono::seconds(15);
};

namespace detail {
class Audience;
}

/// Sends events to any number of clients, and waits for none of them. Copies refer to the same
/// stream, and destroying the last one closes it. A response also ends when its server shuts down.
class EventStream {
 public:
  explicit EventStream(const EventStreamOptions& options = {});

  /// The response for a handler to return. Its client gets `first`, such as the events that it has
  /// missed, and then all that are sent from now on.
  [[nodiscard]] Response subscribe(const std::vector<ServerEvent>& first = {}) const;

  /// Queues an event for every client. Throws std::invalid_argument if its type or its id has a
  /// line break or another control character.
  void send(const ServerEvent& event) const;

  /// How many clients are subscribed.
  std::size_t clients() const;

  /// Ends every response, after the events that it has queued. A later `subscribe` gives 204, which
  /// tells a browser to stop reconnecting. Safe to repeat.
  void close() const;

 private:
  detail::Audience& audience() const;

  std::shared_ptr<detail::Audience> audience_;
};

}  // namespace fibloop::http
