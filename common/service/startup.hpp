// The steps that every server takes before its first client.
#pragma once

#include <string_view>

#include <fibloop/os/socket.hpp>
#include <service/command_line.hpp>

namespace service {

/// Listens on the options' host at `port`. An error tells the user to change `port_option`.
fibloop::os::Socket listen_on(const Options& options, int port,
                              std::string_view port_option = "--port");

/// Raises the descriptor limit, and starts the narration and the trace file if they are asked for.
/// Call it after `listen_on`, or a second server on a busy port would empty the first one's trace.
void prepare_process(const Options& options);

/// Makes the signal end the process with code 0, even in mid-computation.
void exit_at_once_on(int signal);

/// Prints "WHAT on HOST:PORT", the line that scripts wait for.
void announce(std::string_view what, const fibloop::os::Address& address);

}  // namespace service
