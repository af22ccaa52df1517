// The command line of `fibbench check`.

#include <memory>

#include <fibbench/check/check.hpp>
#include <fibbench/command_line.hpp>

void bench::add_check_command(CLI::App& app) {
  const auto plan = std::make_shared<check::Plan>();
  CLI::App* const command = app.add_subcommand("check", "Probe a server and explain each failure");
  command->add_option("--host", plan->target.host, "Where the server listens")
      ->capture_default_str();
  add_number(*command, "--port", plan->target.port, 1, 65535,
             "The port of a server that is running");
  add_number(*command, "--stage", plan->stage, 1, check::last_stage,
             "Ask for what this stage teaches, and allow its walls");
  command->add_flag("--fail-fast", plan->fail_fast, "Stop at the first failure");
  command->add_option("--only", plan->only, "Run just this probe; may be repeated")
      ->allow_extra_args(false)
      ->check(CLI::IsMember(check::probe_names()));
  command->add_option("command", plan->target.command,
                      "After --: a server to start. It prints \"listening on HOST:PORT\", or "
                      "listens on --port");
  command->callback([plan] {
    if (plan->target.command.empty() && plan->target.port == 0) {
      throw CLI::ValidationError("check needs --port PORT or -- COMMAND");
    }
    if (plan->target.command.empty() && check::needs_command(*plan)) {
      throw CLI::ValidationError(
          "some of these probes start the server with options of their own, so give -- COMMAND");
    }
    if (!check::run(*plan)) throw CLI::RuntimeError(1);
  });
}
