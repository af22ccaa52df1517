// Keeps one server under a mix of good clients, bad clients and signals, and sees what is left.
#pragma once

#include <string>
#include <vector>

namespace bench::soak {

struct Options {
  std::vector<std::string> command;  ///< It must announce its address.
  int rounds = 40;                   ///< After a warm-up of a tenth as many, and at least one.
  int seed = 1;            ///< Decides what the clients send, though not how they overlap.
  bool http = false;       ///< Two clients in three go to the address after "http on ".
  bool sanitized = false;  ///< A sanitizer's own memory grows, so the level is not judged.
};

/// Prints the counts and the levels. Throws std::runtime_error, naming the fault.
void run(const Options& options);

}  // namespace bench::soak
