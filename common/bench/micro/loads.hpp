// The jobs of `make microbench`. Go's versions are in peer.go.
#pragma once

#include <bench/harness.hpp>

namespace bench::micro {

/// Which timer is cancelled next, and how the delays vary.
enum class Timers : std::uint8_t { oldest_first, at_random };

/// `after` reads the clock, so that a timer is never early. `at` is given the time at which the
/// tick began, which is what libev counts from.
enum class Arming : std::uint8_t { after, at };

Match rearm_timers(std::size_t pending, Timers order, Arming call);

Match yield_among_fibers();
Match turn_fibers_over();
Match pass_through_a_channel();
Match take_a_mutex();
Match chain_promises();

Match read_lines();
Match make_round_trips();

Match read_a_file();
Match write_a_file();
Match append_to_a_file();

inline Peer in_go(const char* job, double target) {
  return {"Go", self_timed({FIBLOOP_BIN_DIR "/micro_go", job}), target};
}

}  // namespace bench::micro
