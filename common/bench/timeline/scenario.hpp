// The scenario of `make timeline-N`: three clients, whose few requests show each stage's wall.
#pragma once

#include <string>
#include <vector>

#include <bench/timeline/trace_reader.hpp>

namespace bench::timeline {

/// Starts the server with `--port 0 --trace FILE` added, plays the scenario, and returns the trace
/// with a lane for each client. A server that hangs or crashes gives what it traced, and a notice.
/// Throws std::runtime_error only if it traced nothing.
Trace record_scenario(std::vector<std::string> command);

}  // namespace bench::timeline
