// TLS over any connection. What comes out is a Connection again, so streams, sockets and the HTTP
// server work over it unchanged.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>

#include <fibloop/async/promise.hpp>
#include <fibloop/io/transport.hpp>

struct ssl_ctx_st;

namespace fibloop::tls {

/// A file that cannot be used, a refused certificate, or a peer that breaks the protocol.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

namespace detail {
struct MissingEnd : std::system_error {
  MissingEnd()
      : std::system_error(std::make_error_code(std::errc::connection_reset),
                          "the peer closed without ending TLS") {}
};
}  // namespace detail

/// Who a server is. It reads its files at once, so make it at start-up. Copies are cheap.
struct Identity {
  /// Both are PEM. The first has the server's certificate, and then any intermediate ones.
  Identity(const std::string& certificate_file, const std::string& key_file);

  std::shared_ptr<ssl_ctx_st> context;
};

/// Whose certificates a client believes. Each may be a root or an intermediate. Copies are cheap.
struct Trust {
  /// The system's authorities: those in its certificate folder or in SSL_CERT_DIR, and those in
  /// SSL_CERT_FILE.
  Trust();
  /// Only those in this PEM file.
  explicit Trust(const std::string& authority_file);

  std::shared_ptr<ssl_ctx_st> context;
};

inline constexpr std::chrono::seconds handshake_limit{10};

// Each does the handshake. On Error, TimedOut, Cancelled or a reset it closes the connection.

Promise<Connection> accept(Connection connection, Identity identity, Delay limit = handshake_limit);

/// The certificate must be trusted, in date, and for `host`: a name or a numeric address.
Promise<Connection> connect(Connection connection, std::string host, Trust trust = {},
                            Delay limit = handshake_limit);

}  // namespace fibloop::tls
