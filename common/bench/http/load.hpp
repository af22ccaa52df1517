// The load on a web server. It checks every byte of every reply but its date.
#pragma once

#include <string>

#include <bench/harness.hpp>
#include <bench/http/servers.hpp>

namespace bench {

struct Load {
  std::string path;
  std::string text;       ///< The body to expect, or the message that a WebSocket must echo.
  std::string headers{};  ///< Lines to send besides Host.
  int connections = 64;
  int depth = 1;  ///< How many requests go out at once. The next ones wait for all their replies.
  bool websocket = false;
  bool secure = false;
  /// Counts seconds of the server's processor time, for a load that cannot keep the server busy.
  bool by_cpu = false;
};

/// Each run warms up for a tenth of its length.
Measure under(const Load& load, const WebServer& server);

}  // namespace bench
