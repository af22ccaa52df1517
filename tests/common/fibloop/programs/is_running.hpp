// Whether a process that is not our child still runs.
#pragma once

#include <fstream>
#include <string>

namespace runtime_test {

/// One that has ended does not count, even while nobody has reaped it.
inline bool is_running(int process) {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), status);
  return !status.empty() && status.find(") Z ") == std::string::npos;
}

}  // namespace runtime_test
