// `fibbench check`: runs the probes on a server and reports like a tutor.
#pragma once

#include <string>
#include <vector>

#include <fibbench/check/subject.hpp>

namespace bench::check {

inline constexpr int last_stage = 10;

struct Plan {
  Target target;
  int stage = 0;                  ///< Whose walls to expect; 0 for no walls.
  std::vector<std::string> only;  ///< The probes to run; empty for all of the stage's.
  bool fail_fast = false;         ///< Whether to stop at the first failure.
};

std::vector<std::string> probe_names();

/// Whether the plan has probes that must start the server themselves.
bool needs_command(const Plan& plan);

/// Prints the report, and returns whether all was as expected.
/// Throws std::runtime_error if the server cannot be started or reached.
bool run(const Plan& plan);

}  // namespace bench::check
