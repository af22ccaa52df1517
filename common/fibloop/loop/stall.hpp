// The report of a tick that takes too long; see `Loop::detect_stalls`.
#pragma once

#include <string>

#include <fibloop/loop/clock.hpp>
#include <fibloop/util/function.hpp>

namespace fibloop {

struct Stall {
  Duration duration{};    ///< How long the tick has lasted so far.
  std::string culprit{};  ///< The task, Activity or kind of callback that is running.
};

/// Called on the detector's thread, once for each stalled tick. It must not throw.
using StallHandler = Function<void(const Stall&)>;

/// The default handler: one line on standard error.
void log_stall(const Stall& stall);

}  // namespace fibloop
