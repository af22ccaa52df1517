#include <bench/commands.hpp>

void bench::add_timeline_command(CLI::App& /*app*/) {}
