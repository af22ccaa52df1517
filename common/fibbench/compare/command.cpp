// The options of `fibbench compare`.

#include <memory>

#include <fibbench/command_line.hpp>
#include <fibbench/compare/compare.hpp>

void bench::add_compare_command(CLI::App& app) {
  const auto options = std::make_shared<CompareOptions>();
  CLI::App& command = *app.add_subcommand("compare", "Start the servers and run them side by side");
  command.add_flag("--peers", options->peers, "Compare with other libraries and languages");
  command.add_flag("--quick", options->quick, "Measure fewer times");
  command.add_flag("--tables", options->tables, "Print every figure, and not only the summary");
  command.add_option("--only", options->servers, "Just these servers, such as stage3,floor")
      ->delimiter(',')
      ->type_name("NAME");
  command
      .add_option("--server", options->own_servers, "Add your own, as in mine='./mine --port 0'")
      ->allow_extra_args(false)
      ->type_name("NAME=COMMAND");
  command.add_option("--scenario", options->scenarios, "Just these scenarios, such as idle,many")
      ->delimiter(',')
      ->type_name("NAME");
  add_number(command, "--repeats", options->repeats, 1, 100,
             "Runs for each figure (3, and 11 for a rate)");
  add_number(command, "--duration", options->duration, 0.01, 60.0,
             "Seconds for one run (0.2, and 0.04 for a rate)");
  add_number(command, "--retake-budget", options->retake_budget, 0.0, 3600.0,
             "Seconds in all for retaking samples on a busy machine (30, or 10 with --quick)");
  // The last one counts, so that ARGS can override the Makefile's.
  command.add_option("--json", options->json_path, "Save every sample")
      ->type_name("FILE")
      ->take_last();
  command.add_option("--html", options->html_path, "Save a page with charts")
      ->type_name("FILE")
      ->take_last();
  command.add_option("--chart", options->chart_path, "Save the scenario holding's chart, as SVG")
      ->type_name("FILE")
      ->take_last();
  command.callback([options] {
    if (!run_compare(*options)) throw std::runtime_error("a server failed; see FAILED above");
  });
}
