#include <fibloop/os/address.hpp>

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstring>
#include <memory>
#include <stdexcept>

#include <fmt/format.h>

namespace fibloop::os {

namespace {
constexpr std::string_view unix_prefix = "unix:";
constexpr socklen_t unix_name_offset = offsetof(sockaddr_un, sun_path);
}  // namespace

Address::Address(const sockaddr& address, socklen_t size)
    : size_(std::min<socklen_t>(size, sizeof(sockaddr_un))) {
  std::memcpy(&storage_, &address, size_);
  // An IPv6 socket writes its IPv4 client as ::ffff:127.0.0.1.
  if (family() != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&storage_.v6.sin6_addr)) return;
  const sockaddr_in6 mapped = storage_.v6;
  storage_.v4 = {AF_INET, mapped.sin6_port, {mapped.sin6_addr.s6_addr32[3]}, {}};
  size_ = sizeof(sockaddr_in);
}

Address::Address(const sockaddr& address)
    : Address(address, address.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6)) {}

Address Address::parse(std::string_view text) {
  if (text.starts_with(unix_prefix)) return parse_unix(text);
  const auto colon = text.rfind(':');
  const bool bare_port = colon == std::string_view::npos;
  const std::string host(bare_port ? "127.0.0.1" : text.substr(0, colon));
  const std::string_view digits = bare_port ? text : text.substr(colon + 1);

  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), port);
  if (error == std::errc{} && end == digits.end() && host.find('\0') == std::string::npos) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    if (::inet_pton(AF_INET, host.c_str(), &v4.sin_addr) == 1) {
      return Address(reinterpret_cast<const sockaddr&>(v4));
    }
    sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    if (host.starts_with('[') && host.ends_with(']') &&
        ::inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &v6.sin6_addr) == 1) {
      return Address(reinterpret_cast<const sockaddr&>(v6));
    }
  }
  throw std::invalid_argument(fmt::format(
      "{:?} is not an address: write PORT, 127.0.0.1:PORT or [::1]:PORT, with a port up to 65535, "
      "or unix:PATH",
      text));
}

Address Address::parse_unix(std::string_view text) {
  const auto refuse = [text](std::string_view reason) {
    throw std::invalid_argument(fmt::format("{:?} is not an address: {}", text, reason));
  };
  const std::string_view name = text.substr(unix_prefix.size());
  constexpr std::size_t longest = sizeof(sockaddr_un::sun_path) - 1;
  if (name.empty() || name == "@") refuse("write unix:PATH or unix:@NAME");
  if (name.find('\0') != std::string_view::npos) refuse("a path cannot have a NUL in it");
  if (name.size() > longest) {
    refuse(fmt::format("the path has {} bytes, and a socket's may have {}", name.size(), longest));
  }

  Address address;
  address.storage_.local.sun_family = AF_UNIX;
  name.copy(address.storage_.local.sun_path, name.size());
  // To the kernel, an abstract name starts with a NUL, and a path ends with one.
  const bool abstract = name.starts_with('@');
  if (abstract) address.storage_.local.sun_path[0] = '\0';
  address.size_ = unix_name_offset + name.size() + (abstract ? 0 : 1);
  return address;
}

Address Address::resolve(const std::string& host, std::uint16_t port) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first)) {
    throw std::runtime_error(fmt::format("cannot find host {:?}: {}", host, ::gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    if (entry->ai_family == AF_INET) return Address(*entry->ai_addr);
  }
  return Address(*first->ai_addr);
}

std::string Address::host() const {
  if (!is_ip()) return "";
  std::array<char, INET6_ADDRSTRLEN> text{};
  const void* bytes = &storage_.v6.sin6_addr;
  if (family() == AF_INET) bytes = &storage_.v4.sin_addr;
  return ::inet_ntop(family(), bytes, text.data(), text.size());
}

std::uint16_t Address::port() const {
  if (!is_ip()) return 0;
  return ntohs(family() == AF_INET ? storage_.v4.sin_port : storage_.v6.sin6_port);
}

std::string_view Address::unix_name() const {
  if (!is_unix() || size_ < unix_name_offset) return "";
  return {storage_.local.sun_path, size_ - unix_name_offset};
}

std::string Address::path() const {
  const std::string_view name = unix_name();
  return std::string(name.substr(0, name.find('\0')));
}

std::string Address::to_string() const {
  if (family() == AF_INET) return fmt::format("{}:{}", host(), port());
  if (family() == AF_INET6) return fmt::format("[{}]:{}", host(), port());
  if (!is_unix()) return "unknown";
  std::string name = unix_name().starts_with('\0') ? std::string(unix_name()) : path();
  std::ranges::replace(name, '\0', '@');
  return std::string(unix_prefix) + name;
}

bool Address::operator==(const Address& other) const {
  return size_ == other.size_ && std::memcmp(data(), other.data(), size_) == 0;
}

}  // namespace fibloop::os
