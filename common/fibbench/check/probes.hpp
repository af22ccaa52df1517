// The probes. Each returns what it saw go right, or throws a Finding or a Skip.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <fibbench/check/subject.hpp>

namespace bench::check {

/// Thrown by a probe that cannot reach a verdict here.
struct Skip {
  std::string reason;
};

/// One run of one probe.
struct Trial {
  const Subject& subject;
  bool shares;                ///< Whether the server can be expected to serve two clients at once.
  bool expects_wall = false;  ///< Whether the stage may fail here, so that one try is enough.
  bool ends_server = false;   ///< Set by a probe that tells the server to exit.
  std::string doing;          ///< The probe keeps this up to date, for the report of a failure.
  /// What to report in place of a cause that a client finds, if the probe knows a likelier one.
  std::map<const Cause*, const Cause*> likelier;

  void need_two_clients() const {
    if (!shares) throw Skip{"it needs a server that serves two clients at once"};
  }
};

/// A failure that some stages have on purpose.
struct Wall {
  int first_stage = 0;  ///< The stage that comes up against it.
  int removed_in = 0;
  const Cause* cause = nullptr;
  std::string_view lesson;
};

struct Probe {
  std::string_view name;
  std::string (*run)(Trial&);
  int first_stage = 0;  ///< If not 0, it is run only from that stage on, or by name.
  /// The opening probes share a server, one after another. The others may run side by side.
  bool opens = false;
  std::string options;  ///< Added to the server's command.
  Wall wall;
};

/// In the order of the report. (catalogue.cpp)
const std::vector<Probe>& all_probes();

/// A loaded machine can make anything late, so "too slow" must hold in this many tries.
inline constexpr int tries = 3;

/// How much sooner than asked a timer may fire: some runtimes count in whole milliseconds, from
/// the start of the loop's tick.
inline constexpr auto rounding = 20ms;

inline long milliseconds_since(Clock::time_point start) { return (Clock::now() - start) / 1ms; }

// Each duration below is one that the catalogue gives the server, as an option.

// Does it speak the protocol? (protocol_probes.cpp)
std::string one_request(Trial& trial);
std::string split_request(Trial& trial);
std::string batch(Trial& trial);
std::string bad_input(Trial& trial);
std::string half_close(Trial& trial);
std::string limits(Trial& trial);
std::string reset(Trial& trial);

// How does it wait? (waiting_probes.cpp)
std::string second_client(Trial& trial);
std::string idle_cpu(Trial& trial);
std::string slow_reader(Trial& trial);
std::string flood(Trial& trial);
std::string few_writes(Trial& trial);
std::string prompt_writes(Trial& trial);
std::string bounded_memory(Trial& trial);

// How many can it take? (capacity_probes.cpp)
std::string backlog(Trial& trial);
std::string no_descriptors(Trial& trial);
std::string many_connections(Trial& trial);

// Does it keep time? (timing_probes.cpp)
inline constexpr auto idle_limit = 400ms;
inline constexpr auto request_delay = 250ms;
inline constexpr auto long_delay = 1000ms;
std::string idle_timeout(Trial& trial);
std::string delay(Trial& trial);
std::string overlap(Trial& trial);
std::string leaver(Trial& trial);
std::string busy_not_idle(Trial& trial);

// Where does it compute, and for how long? (worker_probes.cpp)
inline constexpr auto request_deadline = 200ms;
std::string heavy_neighbour(Trial& trial);
std::string job_order(Trial& trial);
std::string abandoned_job(Trial& trial);
std::string deadline(Trial& trial);

/// A request that keeps this server computing for a while, whatever its speed.
int long_request(const Subject& subject);

// How does it stop? (stopping_probes.cpp)
inline constexpr auto stop_delay = 600ms;
inline constexpr auto grace_period = 200ms;
std::string graceful_stop(Trial& trial);
std::string stop_in_mid_job(Trial& trial);
std::string stop_late_reader(Trial& trial);
std::string grace(Trial& trial);
std::string clean_return(Trial& trial);

}  // namespace bench::check
