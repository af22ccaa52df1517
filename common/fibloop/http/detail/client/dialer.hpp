// Opens a client's connections: to the URL's host, to a proxy or to a Unix socket, and with TLS.
#pragma once

#include <fibloop/http/detail/client/address_cache.hpp>
#include <fibloop/http/detail/client/request_head.hpp>
#include <fibloop/tls/tls.hpp>

namespace fibloop::http::detail {

class Dialer {
 public:
  /// Throws std::invalid_argument for a bad user agent, proxy or path.
  explicit Dialer(const ClientOptions& options);

  const Sender& sender() const { return sender_; }

  /// A connection on which to send the request. It has no time limit of its own. The dialer and the
  /// arguments must outlive the promise.
  Promise<Connection> dial(const ClientRequest& request, const Url& url);

 private:
  Promise<std::vector<os::Address>> addresses_of(const Url& first_hop);
  Promise<Connection> make_secure(Connection plain, const ClientRequest& request, const Url& url);
  Promise<Connection> open_tunnel(Connection to_proxy, std::string head);

  Sender sender_;
  std::optional<os::Address> unix_socket_;
  std::string authority_file_;
  std::optional<tls::Trust> trust_;  // Read at the first https request.
  AddressCache addresses_;
};

}  // namespace fibloop::http::detail
