// The options of `fibbench latency` and `fibbench load`.

#include <memory>

#include <fibbench/command_line.hpp>
#include <fibbench/load/clients.hpp>
#include <service/fibonacci.hpp>

namespace bench {
namespace {

CLI::App& add_client(CLI::App& app, const std::string& name, const std::string& description,
                     ClientOptions& options, int& n) {
  CLI::App& command = *app.add_subcommand(name, description);
  command.option_defaults()->always_capture_default();
  command.add_option("--host", options.host, "The server's address");
  add_number(command, "--port", options.port, 1, 65535, "The server's port");
  add_number(command, "-n,--n", n, 0, service::largest_n, "Which fibonacci number to ask for");
  add_number(command, "--duration", options.duration, 0.001, 3600.0, "Seconds to keep sending");
  add_number(command, "--patience", options.patience, 0.001, 3600.0, "Seconds to await a reply");
  return command;
}

void add_latency(CLI::App& app) {
  struct Arguments {
    ClientOptions client{.duration = 10};
    int n = 30;
    int count = 100'000'000;
    std::string framing = "line";
  };
  const auto given = std::make_shared<Arguments>();
  CLI::App& command = add_client(app, "latency", "Send one request after another, and time each",
                                 given->client, given->n);
  add_number(command, "--count", given->count, 1, given->count, "Stop early after this many")
      ->default_str("");
  command.add_option("--framing", given->framing, "With read, send no newline")
      ->check(CLI::IsMember({"line", "read"}));
  command.callback(
      [given] { run_latency(given->client, given->n, given->count, given->framing == "line"); });
}

void add_load(CLI::App& app) {
  struct Arguments {
    ClientOptions client;
    Demand demand;
  };
  const auto given = std::make_shared<Arguments>();
  Demand& demand = given->demand;
  CLI::App& command = add_client(app, "load", "Measure throughput and latency with many clients",
                                 given->client, demand.n);
  add_number(command, "-c,--connections", demand.connections, 1, 1'000'000, "How many clients");
  auto* const depth = add_number(command, "--pipeline", demand.depth, 1, 100'000,
                                 "Requests that each client keeps in flight");
  add_number(command, "--rate", demand.rate, 0.01, 1e6,
             "Send this many a second in all, without waiting for replies")
      ->default_str("")
      ->excludes(depth);
  command.callback([given] { run_load(given->client, given->demand); });
}

}  // namespace

void add_load_commands(CLI::App& app) {
  add_latency(app);
  add_load(app);
}

}  // namespace bench
