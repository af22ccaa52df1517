// Where a client's connections go: to the URL's host, to a proxy, or to a Unix socket.
#pragma once

#include <fibloop/http/client.hpp>
#include <fibloop/http/detail/url.hpp>

namespace fibloop::http::detail {

struct Route {
  /// Throws std::invalid_argument for a bad proxy or path, and for both at once.
  explicit Route(const ClientOptions& options);

  /// The URL whose host we must look up to reach `target`, if any. Behind a proxy that is the
  /// proxy's, which looks the target up itself.
  const Url* needs_look_up(const Url& target) const;

  std::optional<Url> proxy;
  std::string proxy_text;  ///< With its credentials.
  long proxy_port = 0;
  std::string unix_socket;  ///< A path, or "@" and an abstract name.
};

}  // namespace fibloop::http::detail
