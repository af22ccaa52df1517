// Where a socket is: an IPv4 or IPv6 address with a port, or the path of a Unix socket.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace fibloop::os {

class Address {
 public:
  /// No address, which is what the peer of a pipe has.
  Address() = default;
  /// Copies an address that the kernel or a resolver filled in.
  Address(const sockaddr& address, socklen_t size);
  /// Copies an IPv4 or IPv6 address, whose size is fixed.
  explicit Address(const sockaddr& address);

  /// Reads "8080" (loopback), "127.0.0.1:8080", "[::1]:8080" or "unix:/run/app.sock" without a name
  /// look-up. "unix:@name" is a Unix socket that has no file, which Linux calls abstract.
  /// Throws std::invalid_argument for anything else.
  static Address parse(std::string_view text);

  /// Looks up a name or a numeric host, preferring IPv4. It blocks, so it belongs in start-up code.
  /// Throws std::runtime_error if there is no such host.
  static Address resolve(const std::string& host, std::uint16_t port);

  bool is_ip() const { return family() == AF_INET || family() == AF_INET6; }
  bool is_unix() const { return family() == AF_UNIX; }

  /// Empty and 0 unless it is an IP address.
  std::string host() const;
  std::uint16_t port() const;
  /// Empty unless it is a Unix socket that has a file.
  std::string path() const;
  /// The form that `parse` reads. A Unix socket with no name, as most clients are, gives "unix:",
  /// and no address gives "unknown".
  std::string to_string() const;

  bool operator==(const Address& other) const;

  int family() const { return storage_.any.sa_family; }
  const sockaddr* data() const { return &storage_.any; }
  socklen_t size() const { return size_; }

 private:
  static Address parse_unix(std::string_view text);
  std::string_view unix_name() const;

  union {
    sockaddr_un local;
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;
  } storage_{};
  socklen_t size_ = 0;
};

}  // namespace fibloop::os
