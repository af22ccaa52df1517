#include <bench/commands.hpp>

void bench::add_compare_command(CLI::App& /*app*/) {}
