#include <bench/commands.hpp>

void bench::add_check_command(CLI::App& /*app*/) {}
