// Turns a trace into one HTML file that needs no network. The files in page/ are its source.
#pragma once

#include <string>

#include <bench/timeline/trace_reader.hpp>

namespace bench::timeline {

/// Creates or replaces the file at `path`. Throws std::system_error if it cannot be written.
void write_page(const Trace& trace, const std::string& title, const std::string& path);

}  // namespace bench::timeline
