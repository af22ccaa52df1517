#include <bench/commands.hpp>

void bench::add_load_commands(CLI::App& /*app*/) {}
