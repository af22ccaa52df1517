// The table of servers, and a fixture that runs a test on the real program of each.
#pragma once

#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <fibbench/driver/process.hpp>

namespace support {

/// The ways in which the server contract lets servers differ.
enum Trait : unsigned {
  one_client = 1 << 0,  ///< Serves one connection at a time.
  spins = 1 << 1,       ///< Burns a core while idle.
  selects = 1 << 2,     ///< Stops at descriptor 1024.
  offloads = 1 << 3,    ///< Computes off the loop's thread.
  drains = 1 << 4,      ///< Finishes its work on SIGTERM.
  has_timers = 1 << 5,  ///< Takes --idle-timeout and --delay-ms.
  overlaps = 1 << 6,    ///< The delays of one client's batch pass at the same time.
  gathers = 1 << 7,     ///< Sends the replies to a batch in few writes.
};

struct ServerKind {
  std::string name;  ///< Ends each test's name, which is how `make test-stage3` selects.
  std::vector<std::string> command;
  unsigned traits = 0;

  bool has(unsigned any_of) const { return (traits & any_of) != 0; }
  friend void PrintTo(const ServerKind& kind, std::ostream* out) { *out << kind.name; }
};

/// A new program also belongs in servers.cmake.
inline std::vector<ServerKind> all_servers() {
  return {
      {"stage1", {"stage1_blocking"}, one_client},
      {"stage2", {"stage2_generators"}, spins},
      {"stage3", {"stage3_select_scheduler"}, selects},
      {"stage4", {"stage4_fibers"}, selects},
      {"stage5_select", {"stage5_async_socket", "--poller", "select"}, selects},
      {"stage5_epoll", {"stage5_async_socket"}},
      {"stage6", {"stage6_timers"}, has_timers},
      {"stage7", {"stage7_promises"}, has_timers | overlaps},
      {"stage8", {"stage8_streams"}, has_timers | overlaps | gathers},
      {"stage9", {"stage9_workers"}, has_timers | overlaps | gathers | offloads | drains},
      {"stage10", {"stage10_cancellation"}, has_timers | overlaps | gathers | offloads | drains},
      {"capstone", {"capstone"}, offloads | drains},
      {"capstone_select_processes",
       {"capstone", "--backend", "select", "--offload", "processes"},
       selects | offloads | drains},
      {"capstone_offload_off", {"capstone", "--offload", "off"}, drains},
  };
}

/// The servers that have all the traits in `with` and none in `without`.
inline auto servers(unsigned with = 0, unsigned without = 0) {
  std::vector<ServerKind> kinds = all_servers();
  std::erase_if(kinds, [=](const ServerKind& kind) {
    return (kind.traits & with) != with || kind.has(without);
  });
  return testing::ValuesIn(kinds);
}

inline auto servers_without(unsigned traits) { return servers(0, traits); }

/// Instantiate with `servers(...)` and testing::PrintToStringParamName().
class ServerTest : public testing::TestWithParam<ServerKind> {
 protected:
  /// This server's command on a free port, followed by `options`.
  static bench::Launch launch(const std::vector<std::string>& options = {}) {
    std::vector<std::string> command = GetParam().command;
    command[0] = FIBLOOP_BIN_DIR "/" + command[0];
    command.insert(command.end(), {"--port", "0"});
    command.insert(command.end(), options.begin(), options.end());
    return {.command = command};
  }
};

}  // namespace support
