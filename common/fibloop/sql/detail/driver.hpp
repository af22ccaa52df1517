// What a pool knows of its kind of server, and what the drivers share in order to connect.
#pragma once

#include <functional>

#include <fibloop/sql/detail/connection.hpp>
#include <fibloop/sql/detail/placeholders.hpp>
#include <fibloop/url/server_url.hpp>

namespace fibloop::sql::detail {

struct Driver {
  Dialect dialect;
  /// Opens a connection, or throws ConnectFailed. It is for fibers. The client libraries block
  /// while they look up a name, read certificates or hash a password, so it has a thread do the
  /// work.
  std::function<std::unique_ptr<Connection>(ThreadPool& threads)> connect;
};

/// Each throws std::invalid_argument for an option in the URL that it does not know.
Driver postgres_driver(const ServerUrl& url, const Options& options);
Driver mariadb_driver(const ServerUrl& url, const Options& options);

/// A host that starts with a slash is a path, and one with an @ is in Linux's abstract namespace.
inline bool is_unix_socket(std::string_view host) {
  return host.starts_with('/') || host.starts_with('@');
}

/// The entries of a list such as "a,b". An empty text is a list of one empty entry.
std::vector<std::string> split_list(std::string_view list);

/// The libraries try one address after another, and count their patience in whole seconds. This is
/// one address's share of the limit, so that a silent one leaves time for the rest. It blocks.
unsigned seconds_for_each_address(const std::vector<std::string>& hosts, Delay limit);

/// Both libraries would by default give the password to whoever answers. So unless the URL has an
/// sslmode, the server must prove who it is. The exception is a server on this machine, provided
/// that the URL names no certificates to trust.
bool verifies_by_default(const ServerUrl& url, const std::vector<std::string>& hosts);

/// If the message is about TLS, adds what to do when the default check is what failed.
std::string with_tls_advice(const std::string& message);

}  // namespace fibloop::sql::detail
