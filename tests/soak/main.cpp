// The options of `fibbench soak`.

#include <limits>

#include <fibbench/command_line.hpp>
#include <fibbench/load/number_option.hpp>
#include <soak/soak.hpp>

int main(int argc, char** argv) {
  bench::soak::Options options;
  CLI::App app("Keeps a server under good and bad clients, and looks for wrong replies and leaks.",
               "fibbench soak");
  app.option_defaults()->always_capture_default();
  bench::add_number(app, "--rounds", options.rounds, 1, 10'000, "Rounds of 2,500 connections");
  bench::add_number(app, "--seed", options.seed, 0, std::numeric_limits<int>::max(),
                    "Decides what the clients send");
  app.add_flag("--http", options.http,
               "Send HTTP and WebSocket clients too, to the capstone's --http port");
  app.add_flag("--sanitized", options.sanitized,
               "The server runs under a sanitizer, so do not judge its memory");
  app.add_option("command", options.command, "After --, the server's command with --port 0")
      ->required()
      ->default_str("");
  app.callback([&] { bench::soak::run(options); });
  return bench::run_command_line(app, argc, argv);
}
