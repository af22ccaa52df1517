// Which server a client talks to, and how: all that its URL and its options say.
#pragma once

#include <optional>

#include <fibloop/os/address.hpp>
#include <fibloop/redis/client.hpp>
#include <fibloop/tls/tls.hpp>

namespace fibloop::redis::detail {

struct Server {
  std::string host{};
  std::uint16_t port = 0;
  std::optional<os::Address> socket{};  ///< A Unix socket, in place of the host and the port.
  std::optional<tls::Trust> trust{};    ///< Only with TLS.
  std::string user{};
  std::string password{};
  std::string database{};
  Options options{};

  std::string address() const;
};

/// Throws std::invalid_argument, which never quotes the URL, or tls::Error.
Server read_url(std::string_view text, const Options& options);

}  // namespace fibloop::redis::detail
