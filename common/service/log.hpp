// The servers' messages on standard error.
#pragma once

#include <exception>
#include <string_view>

namespace service {

/// Writes one line. A closed standard error is no reason to stop serving, so it never throws.
void log(std::string_view message);

/// Reports the exception that ended a connection. A client that merely vanished is only narrated,
/// so that clients cannot fill the log.
void report_failure(const std::exception& failure);

}  // namespace service
