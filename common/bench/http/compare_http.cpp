// `make compare-http`: fibloop's HTTP, WebSocket and TLS beside uWebSockets, nginx, Go and Node.
// docs/benchmarks.md has the method.
// Usage: compare_http [--uwebsockets] [SECONDS [ROUNDS [PART_OF_A_LOAD'S_NAME]]]

#include <charconv>

#include <bench/http/rows.hpp>
#include <fibbench/compare/machine.hpp>
#include <fibbench/load/text_table.hpp>
#include <fibbench/load/turns.hpp>
#include <fibbench/load/verdict.hpp>

namespace bench {
namespace {

using namespace std::chrono_literals;
using fibloop::os::Address;

constexpr const char* capstone_program = FIBLOOP_BIN_DIR "/capstone";

struct Settings {
  bool with_uwebsockets = false;
  Seconds length = 0.4s;
  int rounds = 9;
  std::string only;
};

/// One contender's rounds.
struct Series {
  explicit Series(const std::vector<Run>& runs) {
    for (const Run& run : runs) {
      rates.push_back(run.rate);
      if (run.cpu_each) cpu_times.push_back(*run.cpu_each);
    }
  }
  std::string rate() const { return show(Figure(rates), Unit::rate); }
  std::string cpu() const {
    return cpu_times.empty() ? "" : show(Figure(cpu_times).median, Unit::seconds);
  }

  std::vector<double> rates;
  std::vector<double> cpu_times;
};

void compare(const Row& row, int rounds, TextTable& table) {
  const auto runs = take_turns(row.contenders, rounds, [&](const Contender& contender) {
    try {
      return contender.run();
    } catch (const std::exception& error) {
      throw std::runtime_error(
          fmt::format("{} under \"{}\": {}", contender.name, row.name, error.what()));
    }
  });
  const Series ours(runs.front());
  table.push_back({row.name, "fibloop", ours.rate(), ours.cpu()});
  for (std::size_t index = 1; index < runs.size(); ++index) {
    const Contender& peer = row.contenders[index];
    const Series theirs(runs[index]);
    const Figure by_rate = ratio_of(ours.rates, theirs.rates);
    std::optional<Figure> by_cpu;
    if (!ours.cpu_times.empty()) by_cpu = ratio_of(theirs.cpu_times, ours.cpu_times);
    table.push_back({"", peer.name, theirs.rate(), theirs.cpu(), show(by_rate, Unit::ratio),
                     by_cpu ? show(*by_cpu, Unit::ratio) : ""});
    if (peer.wanted == 0) continue;
    const Verdict verdict{"", row.by_cpu ? *by_cpu : by_rate, at_least(peer.wanted)};
    table.back().push_back(verdict.wanted() + (row.by_cpu ? " by CPU" : ""));
    table.back().push_back(verdict.outcome());
  }
}

void weigh_websockets(int count, TextTable& table) {
  const Process capstone({{capstone_program, "--port", "0", "--http", "0"}});
  const Address address = Address::parse(capstone.wait_for_line("http on ", 10s));
  const double each = bytes_per_idle_websocket({capstone.id(), address}, count);
  const Verdict verdict{"", Figure({each}), at_most(1500), Unit::bytes};
  table.push_back({fmt::format("Each of {} idle WebSockets", show(count, Unit::count)), "capstone",
                   show(each, Unit::bytes), "", "", "", verdict.wanted(), verdict.outcome()});
}

void compare_all(const Settings& settings) {
  const Machine machine = Machine::examine();
  fmt::print("{}, {}\nMedians of {} runs of {} s each. Above 1x, fibloop is ahead.\n",
             machine.processor, machine.kernel, settings.rounds, settings.length.count());
  if (!settings.with_uwebsockets) fmt::print("UWEBSOCKETS=FOLDER adds uWebSockets.\n");
  std::fflush(stdout);

  const Servers servers({machine.cores.front()}, settings.with_uwebsockets);
  const std::vector<int> client_core{machine.cores.back()};
  pin(::getpid(), client_core);
  TextTable table{{"Load", "", "Replies", "CPU each", "By rate", "By CPU", "Target", ""}};
  const auto chosen = [&](std::string_view name) {
    return name.find(settings.only) != std::string_view::npos;
  };
  for (const std::vector<Row>& rows :
       {server_rows(servers, settings.length), every_core_rows(settings.length, machine.cores),
        client_rows(servers, settings.length, client_core)}) {
    for (const Row& row : rows) {
      if (chosen(row.name)) compare(row, settings.rounds, table);
    }
  }
  if (chosen("idle WebSockets")) weigh_websockets(machine.most_connections, table);
  if (table.size() == 1) throw std::invalid_argument("no load's name has " + settings.only);
  fmt::print("\n{}", tabulate(table, "<<<><"));
}

template <typename Number>
Number number_in(std::string_view text, Number least) {
  Number number = 0;
  const char* const end = std::from_chars(text.begin(), text.end(), number).ptr;
  if (end == text.end() && number >= least && number <= 60) return number;
  throw std::invalid_argument("give seconds a run (0.1 to 60), and then rounds (1 to 60)");
}

Settings settings_from(std::span<char*> arguments) {
  Settings settings;
  settings.with_uwebsockets =
      !arguments.empty() && arguments[0] == std::string_view("--uwebsockets");
  if (settings.with_uwebsockets) arguments = arguments.subspan(1);
  if (!arguments.empty()) settings.length = Seconds(number_in(arguments[0], 0.1));
  if (arguments.size() > 1) settings.rounds = number_in(arguments[1], 1);
  if (arguments.size() > 2) settings.only = arguments[2];
  if (arguments.size() > 3) throw std::invalid_argument("put quotes around a load's name");
  return settings;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  bench::compare_all(bench::settings_from({argv + 1, argv + argc}));
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
