// An HTTP/1.1 client, for http and https, that keeps its connections for the next request.
#pragma once

#include <fibloop/dns/dns.hpp>
#include <fibloop/http/message.hpp>

namespace fibloop::http {

struct ClientRequest {
  std::string url{};
  std::string method = "GET";
  Headers headers{};
  std::string body{};
  BodySource read{};  ///< If set, the body comes from here instead.
  /// How many bytes `read` will give, to send as Content-Length. More or fewer is a ClientError.
  std::optional<std::uint64_t> length{};
  /// For all of `fetch`. For `open`: up to the response's head, and then for each piece.
  /// It starts again whenever the server has taken more of an unfinished upload.
  Delay limit = std::chrono::seconds(30);
};

struct ClientOptions {
  /// Counted after decompression. `open` takes any size, except from a decompression bomb.
  std::size_t max_body = std::size_t{16} * 1024 * 1024;
  int max_redirects = 5;              ///< With 0, a redirect is returned like any other response.
  int max_connections_per_host = 16;  ///< Further requests wait for one of them.
  std::size_t max_requests = 1024;    ///< In flight or waiting. One more is refused at once.
  std::string authority_file{};       ///< PEM certificates to trust in place of the system's.
  dns::Options dns{};
  std::string user_agent = "fibloop";  ///< For requests that have none of their own. May be empty.
  std::string proxy{};  ///< "http://[user:password@]host:port". The environment is never asked.
  std::string unix_socket{};  ///< A path to connect to, in place of the URL's host.
};

/// There is no usable response: a bad URL, a refused connection or certificate, a passed limit.
/// A status such as 404 is a response, not an error.
struct ClientError : std::runtime_error {
  using std::runtime_error::runtime_error;

  /// False if it is certain that no server has seen any of the request, so that a retry is safe.
  bool may_have_run = true;
};

namespace detail {
class ConnectionPool;
}

/// Promises reject with ClientError, dns::LookupFailed, TimedOut, Cancelled, or the error of the
/// request's own `read`. Copies share the connections, and requests may outlive their client.
/// It belongs to the thread that made it: a call from another throws std::logic_error.
class Client {
 public:
  /// Throws std::invalid_argument for a bad `user_agent`, `proxy` or `unix_socket`, or a limit of
  /// no requests or connections.
  explicit Client(ClientOptions options = {});

  /// The response with its whole `body`, and the `url` that it came from.
  Promise<Response> fetch(ClientRequest request) const;
  Promise<Response> get(std::string url) const { return fetch({.url = std::move(url)}); }

  /// The response as soon as its head is in. Take the body from its `read`, or drop it to hang up.
  Promise<Response> open(ClientRequest request) const;

 private:
  std::shared_ptr<detail::ConnectionPool> pool_;
};

}  // namespace fibloop::http
