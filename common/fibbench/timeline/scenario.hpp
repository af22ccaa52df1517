// The scenario of `make timeline-N`: three clients, whose few requests show each stage's wall.
#pragma once

#include <fibbench/timeline/recorder.hpp>

namespace bench::timeline {

/// A server that hangs or crashes gives what was recorded until then, and a notice.
/// Throws std::runtime_error only if it does not start.
Recording record_scenario(const Target& target);

}  // namespace bench::timeline
