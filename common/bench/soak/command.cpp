// The options of `fibbench soak`.

#include <limits>
#include <memory>

#include <bench/soak/soak.hpp>
#include <fibbench/commands.hpp>
#include <fibbench/load/number_option.hpp>

namespace bench {

void add_soak_command(CLI::App& app) {
  const auto options = std::make_shared<soak::Options>();
  CLI::App& command = *app.add_subcommand(
      "soak", "Keep a server under good and bad clients, and look for wrong replies and leaks");
  command.option_defaults()->always_capture_default();
  add_number(command, "--rounds", options->rounds, 1, 10'000, "Rounds of 2,500 connections");
  add_number(command, "--seed", options->seed, 0, std::numeric_limits<int>::max(),
             "Decides what the clients send");
  command.add_flag("--http", options->http,
                   "Send HTTP and WebSocket clients too, to the capstone's --http port");
  command.add_flag("--sanitized", options->sanitized,
                   "The server runs under a sanitizer, so do not judge its memory");
  command.add_option("command", options->command, "After --, the server's command with --port 0")
      ->required()
      ->default_str("");
  command.callback([options] { soak::run(*options); });
}

}  // namespace bench
