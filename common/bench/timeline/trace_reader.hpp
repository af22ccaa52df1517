// Reads the files that fibloop::trace::TraceFile writes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bench::timeline {

/// One element of the file's "traceEvents".
struct Entry {
  enum class Phase : char { names_lane = 'M', begins = 'B', ends = 'E', instant = 'i' };

  Phase phase;
  std::int64_t lane;  ///< The scheduler's is 0. A recorded scenario's clients have negative ones.
  double microseconds;
  std::string category;
  std::string text;
};

struct Trace {
  std::vector<Entry> entries;        ///< In the order in which they happened.
  std::vector<std::string> notices;  ///< What a reader should know first, such as a crash.
};

/// Throws std::runtime_error, naming the cause, for all but a whole trace of a known version.
/// The file marks a `spins` event at its end; here it begins a span, at the entry before it.
Trace read_trace(const std::string& path);

}  // namespace bench::timeline
