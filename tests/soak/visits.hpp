// The clients of a soak, good and bad.
#pragma once

#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

#include <fibloop/os/address.hpp>
#include <soak/wire.hpp>

namespace bench::soak {

/// A server runs with this limit on descriptors, which the clients exceed in every round.
inline constexpr int descriptor_limit = 64;

/// What one client is given, and what it has done.
struct Visit {
  fibloop::os::Address server;
  Protocol protocol;
  std::mt19937 random;
  std::uint64_t connections = 0;
  std::uint64_t replies = 0;  ///< Received and found right.
};

struct Manner {
  std::string_view name;
  int per_round;
  /// Throws if a reply is wrong, lost, out of order or one too many.
  void (*play)(Visit&);
};

/// The clients of one round, in a random order. They make 2,500 connections.
std::vector<Manner> deal_round(std::mt19937& random);

}  // namespace bench::soak
