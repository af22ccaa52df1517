// Reads what fibloop::trace::TraceFile writes: a finished file, or one that is still growing.
#pragma once

#include <string>
#include <string_view>

#include <fibbench/timeline/recording.hpp>

namespace bench::timeline {

/// Reads a file or a pipe. Throws std::runtime_error, naming the cause, for all but a whole trace
/// of a known version.
Recording read_trace(const std::string& path);

/// Adds the entries of a growing trace, given the text that follows those added so far. Returns how
/// many bytes the next call must leave out.
std::size_t follow_trace(std::string_view text, Recording& recording);

}  // namespace bench::timeline
