// The two clients that people run by hand against a server of their own.
#pragma once

#include <string>

#include <fibbench/load/crowd.hpp>

namespace bench {

struct ClientOptions {
  std::string host = "127.0.0.1";
  int port = 12021;
  double duration = 5;   ///< Seconds of sending.
  double patience = 30;  ///< Seconds to wait for a reply.
};

/// Asks for fibonacci(n) again and again, and prints each time taken.
/// Stops after `count` replies if that comes before the duration is over. Throws if it is starved,
/// or if a reply is wrong or one too many.
void run_latency(const ClientOptions& options, int n, int count, bool sends_newline);

/// Prints the throughput and the percentiles. Throws if no client at all is answered, or if one
/// that was is left waiting.
void run_load(const ClientOptions& options, const Demand& demand);

}  // namespace bench
