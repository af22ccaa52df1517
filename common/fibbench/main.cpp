// fibbench: one client for every stage, and for any other server of the protocol.

#include <fibbench/command_line.hpp>

int main(int argc, char** argv) {
  CLI::App app("Measures, compares and checks servers of the fibonacci protocol.", "fibbench");
  app.require_subcommand(1);
  bench::add_load_commands(app);
  bench::add_compare_command(app);
  bench::add_check_command(app);
  bench::add_timeline_command(app);
  app.add_subcommand("soak", "Keep a server under good and bad clients, and look for faults")
      ->preparse_callback([&](std::size_t remaining) {
        bench::hand_over_to("soak", {argv + argc - remaining, argv + argc});
      });
  return bench::run_command_line(app, argc, argv);
}
