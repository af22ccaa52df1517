// The measurements. Each takes a server that has just started, and gives one sample.
#pragma once

#include <map>
#include <string>

#include <fibbench/compare/interference.hpp>
#include <fibbench/compare/machine.hpp>
#include <fibbench/driver/process.hpp>
#include <fibbench/load/crowd.hpp>

namespace bench {

/// Figures by name. One that could not be taken, such as a starved client's latency, is left out.
using Sample = std::map<std::string, double>;

struct Trial {
  const Server& server;
  const Machine& machine;
  Seconds window;   ///< How long to measure light requests. Heavy ones get a few times that.
  Seconds warm_up;  ///< How long to send them before that.
  InterferenceMeter& meter;
};

inline constexpr int idle_clients = 16;
inline constexpr int heavy_clients = 4;
inline constexpr int light_rate = 1000;
inline constexpr int long_n = 45;
inline constexpr int short_n = 25;
inline constexpr int short_rate = 100;
inline constexpr Seconds short_patience{0.2};
inline constexpr int paced_clients = 16;
/// With fewer connections, the memory of each is lost in the rounding to pages.
inline constexpr int fewest_for_memory = 100;

/// alone, first, second, slowdown, starved
Sample measure_two_heavy(const Trial& trial);
/// cpu
Sample measure_idle(const Trial& trial);
/// throughput, cpu_per_request, p99, busy, starved
Sample measure_throughput(const Trial& trial, const Demand& demand);
/// served, memory, round_trip
Sample measure_holding(const Trial& trial);
/// p50, p99, heavy_rate, starved
Sample measure_light_beside_heavy(const Trial& trial);
/// p50, p99, starved
Sample measure_short_beside_long(const Trial& trial);
/// cpu_at_1000, cpu_at_10000, cpu_at_20000, starved
Sample measure_fixed_rates(const Trial& trial);
/// mean_of_1000, mean_of_10000, starved
Sample measure_bursts(const Trial& trial);

}  // namespace bench
