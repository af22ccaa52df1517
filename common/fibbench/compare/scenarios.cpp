#include <fibbench/compare/scenarios.hpp>

#include <fmt/format.h>

#include <fibbench/compare/findings.hpp>
#include <fibbench/compare/walls.hpp>

namespace bench {
namespace {

Scenario throughput_scenario(const std::string& name, Suite suite, const std::string& question,
                             const std::string& headline, const Demand& demand,
                             const std::optional<Wall>& wall = {}) {
  return {.name = name,
          .suite = suite,
          .question = question,
          .method = fmt::format("{} fibonacci(1), {} at a time.",
                                demand.connections == 1 ? "One client asks for"
                                                        : show(demand.connections, Unit::count) +
                                                              " clients each ask for",
                                demand.depth),
          .metrics = {{to_floor("throughput"), "/ floor", Unit::ratio, headline, wall},
                      {"throughput", "requests", Unit::rate},
                      {"cpu_per_request", "CPU each", Unit::seconds},
                      {"p99", "p99", Unit::seconds}},
          .measure = [=](const Trial& trial) { return measure_throughput(trial, demand); },
          .finding = demand.depth > 1          ? explain_pipelined
                     : demand.connections == 1 ? explain_single
                                               : explain_throughput,
          .paired = {"throughput"}};
}

}  // namespace

std::vector<Scenario> all_scenarios(const Machine& machine) {
  using enum Unit;
  const std::string most = show(machine.most_connections, count);
  const int many = std::min(256, machine.most_connections);
  const int wait_ms = 10;
  const auto holds_too_few = std::bind_front(walls::holds_too_few, machine);
  const auto waits_behind_heavy = std::bind_front(walls::waits_behind_heavy, machine);
  return {
      {.name = "heavy",
       .question = "What happens when a second heavy client arrives?",
       .method = fmt::format("One client asks for fibonacci({}) again and again; then two do. "
                             "Median time for a reply.",
                             machine.heavy_n),
       .metrics = {{"slowdown", "slowdown", ratio, "2nd client",
                    Wall{"takes turns", walls::takes_turns}},
                   {"alone", "alone", seconds},
                   {"first", "first", seconds},
                   {"second", "second", seconds}},
       .measure = measure_two_heavy,
       .finding = explain_two_heavy,
       .heavy = true,
       .one_scale = true},
      {.name = "idle",
       .question = "What does waiting cost?",
       .method = fmt::format("{} clients stay connected and send nothing.", idle_clients),
       .metrics = {{"cpu", "of one core", share, "idle CPU", Wall{"spins", walls::spins}}},
       .measure = measure_idle,
       .finding = explain_idle},
      throughput_scenario("single", Suite::both, "How fast is one light client served?", "1 client",
                          {}),
      throughput_scenario("many", Suite::both, "How fast are many light clients served?",
                          fmt::format("{} clients", many), {.connections = many}),
      throughput_scenario("throng", Suite::peers,
                          fmt::format("How fast are {} active clients served?", most), "",
                          {.connections = machine.most_connections}),
      throughput_scenario("pipelined", Suite::both, "What if requests come in batches?",
                          "pipelined", {.connections = std::min(64, many), .depth = 16},
                          Wall{"a write a reply", walls::writes_each_reply}),
      {.name = "holding",
       .question = fmt::format("Can it hold {} mostly idle connections?", most),
       .method = "Each client asks once and stays; then one of them keeps asking for fibonacci(1).",
       .metrics = {{"served", "served", count, "held", Wall{"the rest starve", holds_too_few}},
                   {"memory", "memory each", bytes, "memory each"},
                   {"round_trip", "round trip", seconds, "round trip",
                    Wall{"slowed by the idle", walls::slowed_by_idle_clients}}},
       .measure = measure_holding,
       .finding = std::bind_front(explain_holding, machine)},
      {.name = "mixed",
       .question = "Does a light client wait behind heavy ones?",
       .method = fmt::format("{} clients keep asking for fibonacci({}); another asks for "
                             "fibonacci(1) {} times a second.",
                             heavy_clients, machine.heavy_n, show(light_rate, count)),
       .metrics = {{"p99", "light p99", seconds, "light p99",
                    Wall{"behind heavy work", waits_behind_heavy}},
                   {"p50", "light p50", seconds},
                   {"heavy_rate", "heavy replies", rate}},
       .measure = measure_light_beside_heavy,
       .finding = std::bind_front(explain_mixed, machine),
       .heavy = true,
       .one_scale = true},
      {.name = "short",
       .question = "Does a short job wait for long ones?",
       .method = fmt::format("{} clients ask for fibonacci({}), which takes seconds; another asks "
                             "for fibonacci({}) {} times a second, and waits {} at the end.",
                             heavy_clients, long_n, short_n, short_rate, show(short_patience)),
       .metrics = {{"p99", "short p99", seconds, "short p99",
                    Wall{"behind long jobs", walls::starves}},
                   {"p50", "short p50", seconds}},
       .measure = measure_short_beside_long,
       .finding = explain_short,
       .heavy = true,
       .one_scale = true},
      {.name = "rates",
       .suite = Suite::peers,
       .question = "What does a request cost when the server has time to spare?",
       .method =
           fmt::format("{} clients ask for fibonacci(1) at a fixed total rate. Server CPU for "
                       "each request.",
                       paced_clients),
       .metrics = {{"cpu_at_1000", "at 1,000/s", seconds},
                   {"cpu_at_10000", "at 10,000/s", seconds},
                   {"cpu_at_20000", "at 20,000/s", seconds}},
       .measure = measure_fixed_rates,
       .finding = explain_fixed_rates,
       .paired = {"cpu_at_1000", "cpu_at_10000", "cpu_at_20000"},
       .one_scale = true},
      {.name = "waiting",
       .suite = Suite::peers,
       .question = "What if every request waits for I/O?",
       .method =
           fmt::format("Clients arrive at once, ask once and leave; each request waits {} ms. "
                       "Mean response time.",
                       wait_ms),
       .metrics = {{"mean_of_1000", "1,000 clients", seconds},
                   {"mean_of_10000", "10,000 clients", seconds}},
       .measure = measure_bursts,
       .finding = explain_bursts,
       .wait_ms = wait_ms},
  };
}

}  // namespace bench
