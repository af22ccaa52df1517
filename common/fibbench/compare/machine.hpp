// The machine that a comparison runs on, and who gets which of its cores.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include <fibbench/load/units.hpp>

namespace bench {

struct Machine {
  /// Takes about 0.1 s, to time fibonacci.
  static Machine examine();

  std::string processor;
  std::string kernel;
  std::vector<int> cores;    ///< Those that we may use.
  int most_connections = 0;  ///< 10,000, or what the descriptor limit leaves room for.
  int heavy_n = 0;           ///< The n that takes nearest to 35 ms here.
  Seconds heavy_time{};
};

inline constexpr int wanted_connections = 10'000;

/// Confines every thread of a process to the given cores.
void pin(pid_t process, const std::vector<int>& cores);

}  // namespace bench
