// fibbench's subcommands. Each folder's command.cpp adds its options and the callback that runs it.
#pragma once

#include <CLI/CLI.hpp>

namespace bench {

void add_load_commands(CLI::App& app);
void add_compare_command(CLI::App& app);
void add_check_command(CLI::App& app);
void add_timeline_command(CLI::App& app);

}  // namespace bench
