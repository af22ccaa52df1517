#include <fibloop/os/address.hpp>

#include <arpa/inet.h>
#include <netdb.h>

#include <array>
#include <charconv>
#include <cstring>
#include <memory>
#include <stdexcept>

#include <fmt/format.h>

namespace fibloop::os {

Address::Address(const sockaddr& address) {
  storage_.any.sa_family = address.sa_family;
  std::memcpy(&storage_, &address, size());
}

Address Address::parse(std::string_view text) {
  const auto colon = text.rfind(':');
  const bool bare_port = colon == std::string_view::npos;
  const std::string host(bare_port ? "127.0.0.1" : text.substr(0, colon));
  const std::string_view digits = bare_port ? text : text.substr(colon + 1);

  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), port);
  if (error == std::errc{} && end == digits.end() && host.find('\0') == std::string::npos) {
    Address address;
    if (::inet_pton(AF_INET, host.c_str(), &address.storage_.v4.sin_addr) == 1) {
      address.storage_.v4.sin_family = AF_INET;
      address.storage_.v4.sin_port = htons(port);
      return address;
    }
    if (host.starts_with('[') && host.ends_with(']') &&
        ::inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(),
                    &address.storage_.v6.sin6_addr) == 1) {
      address.storage_.v6.sin6_family = AF_INET6;
      address.storage_.v6.sin6_port = htons(port);
      return address;
    }
  }
  throw std::invalid_argument(fmt::format(
      "{:?} is not an address: write PORT, 127.0.0.1:PORT or [::1]:PORT, with a port up to 65535",
      text));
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
  std::array<char, INET6_ADDRSTRLEN> text{};
  const void* bytes = &storage_.v6.sin6_addr;
  if (family() == AF_INET) bytes = &storage_.v4.sin_addr;
  return ::inet_ntop(family(), bytes, text.data(), text.size());
}

std::uint16_t Address::port() const {
  return ntohs(family() == AF_INET ? storage_.v4.sin_port : storage_.v6.sin6_port);
}

std::string Address::to_string() const {
  return family() == AF_INET ? fmt::format("{}:{}", host(), port())
                             : fmt::format("[{}]:{}", host(), port());
}

}  // namespace fibloop::os
