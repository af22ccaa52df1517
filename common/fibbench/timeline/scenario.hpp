// The scenario of `make timeline-N`: a few clients, whose requests show a stage's idea and wall.
#pragma once

#include <fibbench/timeline/recorder.hpp>

namespace bench::timeline {

/// From stage 6 on, it gives the server `--delay-ms 30`, unless the command has that option.
/// A server that hangs or crashes gives what was recorded until then, and a notice.
/// Throws std::runtime_error only if it does not start.
Recording record_scenario(Target target, int stage);

}  // namespace bench::timeline
