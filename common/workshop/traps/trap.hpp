// What the trap programs share.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdio>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include <fibloop/os/error.hpp>
#include <fibloop/os/socket.hpp>

namespace os = fibloop::os;

inline bool wants_fix(int argc, char** argv) {
  return argc > 1 && std::string_view(argv[1]) == "--fixed";
}

/// Prints at once: a program that a signal kills loses what it had buffered.
inline void say(std::string_view line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

/// Two sockets connected to each other.
inline std::pair<os::Socket, os::Socket> connected_pair() {
  std::array<int, 2> ends{};
  os::checked(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "make a pair of sockets");
  return {os::Socket(os::Descriptor(ends[0])), os::Socket(os::Descriptor(ends[1]))};
}
