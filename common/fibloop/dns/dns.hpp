// Looks up host names without blocking the loop, and connects by name.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include <fibloop/async/promise.hpp>
#include <fibloop/io/transport.hpp>

namespace fibloop::dns {

struct Options {
  /// Replaces the name servers and search domains of /etc/resolv.conf. /etc/hosts still counts.
  std::vector<os::Address> servers{};
  Delay lookup_limit = std::chrono::seconds(15);
  /// How long `connect` gives one address.
  Delay attempt_limit = std::chrono::seconds(10);
};

/// The name does not exist, is malformed, or no server would say. The message has which.
struct LookupFailed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The host's IPv4 and IPv6 addresses, at least one, in the order to try them. A numeric host needs
/// no server. Rejects with LookupFailed, TimedOut or Cancelled, and then leaves nothing behind.
Promise<std::vector<os::Address>> resolve(std::string host, std::uint16_t port,
                                          Options options = {});

/// Tries the host's addresses in order, and starts on the next when one fails or is silent for 250
/// ms. The first to answer wins. If none does, it rejects with the last one's std::system_error,
/// whose message names every address tried.
Promise<Connection> connect(std::string host, std::uint16_t port, Options options = {});

namespace detail {
/// `connect`, for a host whose addresses are known. `limit` is for each of them.
Promise<Connection> connect_to_any(std::string host, std::vector<os::Address> addresses,
                                   Delay limit);
}  // namespace detail

}  // namespace fibloop::dns
