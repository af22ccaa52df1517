// An IPv4 or IPv6 address with a port.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace fibloop::os {

class Address {
 public:
  /// Copies an address that the kernel or a resolver filled in. It must be IPv4 or IPv6.
  explicit Address(const sockaddr& address);

  /// Reads "8080" (loopback), "127.0.0.1:8080" or "[::1]:8080" without a name look-up.
  /// Throws std::invalid_argument for anything else.
  static Address parse(std::string_view text);

  /// Looks up a name or a numeric host, preferring IPv4. It blocks, so it belongs in start-up code.
  /// Throws std::runtime_error if there is no such host.
  static Address resolve(const std::string& host, std::uint16_t port);

  std::string host() const;
  std::uint16_t port() const;
  /// The form that `parse` reads.
  std::string to_string() const;

  int family() const { return storage_.any.sa_family; }
  const sockaddr* data() const { return &storage_.any; }
  socklen_t size() const { return family() == AF_INET ? sizeof storage_.v4 : sizeof storage_.v6; }

 private:
  Address() = default;

  union {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;
  } storage_{};
};

}  // namespace fibloop::os
