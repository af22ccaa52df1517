// What Address::parse accepts, it must read as the system's resolver does, and write back.

#include <netdb.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>

#include <fibloop/os/address.hpp>

#include "require.hpp"

namespace {
using fibloop::os::Address;

/// Numeric, so that it never asks the network.
Address as_the_system_reads(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  std::string host = colon == std::string::npos ? "127.0.0.1" : text.substr(0, colon);
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
  addrinfo* found = nullptr;
  require(::getaddrinfo(host.c_str(), text.substr(colon + 1).c_str(), &hints, &found) == 0,
          "the system accepts it too");
  const Address address(*found->ai_addr);
  ::freeaddrinfo(found);
  return address;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  std::optional<Address> address;
  try {
    address = Address::parse(text);
  } catch (const std::invalid_argument& error) {
    require(std::strstr(error.what(), "is not an address") != nullptr, "the error is whole");
    return 0;
  }
  require(text.find('\0') == std::string::npos, "no part of the text is ignored");
  if (address->is_unix()) {
    require(address->to_string() == text, "the path is kept as it is");
  } else {
    require(*address == as_the_system_reads(text), "the system reads the same address");
  }
  require(*address == Address::parse(address->to_string()), "it survives being written");
  return 0;
}
