// SIGTERM, and the grace period after it.
#pragma once

#include <fibloop/async/promise.hpp>

namespace capstone {

/// The exit code of a server that had to leave requests unanswered.
inline constexpr int requests_lost = 3;

/// Resolves at the first SIGTERM; later ones do nothing. Call it once.
///
/// The loop may be stuck by then, in a long computation or in a write to a log that nobody reads,
/// and would see neither the signal nor a timer of its own. So the signal also sets an alarm in the
/// kernel, which ends the process with `requests_lost` if it is still there just after `grace`.
fibloop::Promise<> terminated(fibloop::Delay grace);

}  // namespace capstone
