// The probes. Each returns what it saw go right, or throws a Finding or a Skip.
#pragma once

#include <string>
#include <vector>

#include <fibbench/check/subject.hpp>

namespace bench::check {

/// One run of one probe.
struct Trial {
  const Subject& subject;
  bool shares;               ///< Whether the server can be expected to serve two clients at once.
  bool ends_server = false;  ///< Set by a probe that tells the server to exit.
  std::string doing;         ///< The probe keeps this up to date, for the report of a failure.
};

/// Thrown by a probe that cannot reach a verdict here.
struct Skip {
  std::string reason;
};

// Does it speak the protocol? (protocol_probes.cpp)
std::string one_request(Trial& trial);
std::string split_request(Trial& trial);
std::string batch(Trial& trial);
std::string bad_input(Trial& trial);
std::string half_close(Trial& trial);
std::string reset(Trial& trial);

// How does it wait? (waiting_probes.cpp)
std::string second_client(Trial& trial);
std::string idle_cpu(Trial& trial);
std::string slow_reader(Trial& trial);
std::string flood(Trial& trial);
std::string many_connections(Trial& trial);
std::string few_writes(Trial& trial);
std::string bounded_memory(Trial& trial);
std::string heavy_neighbour(Trial& trial);

// Does it keep time? Each needs a server that was started with the option above it.
// (timing_probes.cpp)
inline constexpr auto idle_limit = 400ms;
inline const std::vector<std::string> idle_option{"--idle-timeout", "0.4"};
std::string idle_timeout(Trial& trial);

inline constexpr auto request_delay = 250ms;
inline const std::vector<std::string> delay_option{"--delay-ms", "250"};
std::string delay(Trial& trial);
std::string overlap(Trial& trial);

inline constexpr auto stop_delay = 600ms;
inline const std::vector<std::string> stop_option{"--delay-ms", "600"};
std::string graceful_stop(Trial& trial);

}  // namespace bench::check
