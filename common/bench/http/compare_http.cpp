// `make compare-http`: the capstone's HTTP server beside nginx, Go and Node under wrk, and the
// memory that an idle WebSocket costs. docs/benchmarks.md has the method.
// Usage: compare_http [SECONDS [ROUNDS]]

#include <algorithm>
#include <array>
#include <charconv>
#include <list>

#include <bench/compare/machine.hpp>
#include <bench/driver/usage.hpp>
#include <bench/http/nginx.hpp>

namespace bench {
namespace {

using namespace std::chrono_literals;
using fibloop::os::Address;

constexpr std::array<int, 2> depths{1, 16};

struct Run {
  double rate;
  double busy;  // The share of its core that the server used.
};

struct Contender {
  std::string name;
  const Process& process;
  Address address;
  std::array<std::vector<Run>, depths.size()> runs;  // Sorted by rate.

  const Run& median(std::size_t depth) const { return runs[depth][runs[depth].size() / 2]; }
};

struct Capstone : Process {
  static constexpr const char* program = FIBLOOP_BIN_DIR "/capstone";
  Capstone() : Process({{program, "--port", "0", "--http", "0"}}) {}
  const Address address = Address::parse(wait_for_line("http on ", 10s));
};

/// Skips a response's head, and throws unless it has this status.
void expect_status(Connection& client, std::string_view status) {
  std::string line = client.read_line().value_or("no reply");
  if (line.find(status) == std::string::npos) throw std::runtime_error("wrong reply: " + line);
  while (line != "\r") line = client.read_line().value();
}

void check_reply(const Contender& contender) {
  Connection client(contender.address);
  client.send("GET /fib/1 HTTP/1.1\r\nHost: bench\r\n\r\n");
  expect_status(client, "200");
  if (client.read_line() != "1") throw std::runtime_error(contender.name + " gives a wrong body");
}

Run run_wrk(const Contender& contender, int depth, int seconds, int core) {
  Launch launch{.command = {"wrk", "-t1", "-c64", fmt::format("-d{}s", seconds),
                            fmt::format("http://{}/fib/1", contender.address.to_string())},
                .cores = {core}};
  if (depth > 1) {
    const std::string script = FIBLOOP_SCRATCH_DIR "/pipeline.lua";
    std::ofstream(script) << fmt::format(
        "function init() batch = wrk.format():rep({}) end function request() return batch end",
        depth);
    launch.command.insert(launch.command.begin() + 1, {"-s", script});
  }
  const auto cpu_before = cpu_time(contender.process.id());
  const auto start = Clock::now();
  const Process wrk(launch);
  const std::string rate = wrk.wait_for_line("Requests/sec:", std::chrono::seconds(seconds + 10));
  const std::string output = wrk.output();
  if (output.find("Non-2xx") != std::string::npos || output.find("errors") != std::string::npos) {
    throw std::runtime_error(contender.name + " failed under load:\n" + output);
  }
  const Seconds cpu = cpu_time(contender.process.id()) - cpu_before;
  return {std::stod(rate), cpu / (Clock::now() - start)};
}

void print_target(std::string_view text, double ratio, double wanted) {
  fmt::print("{}: {:.2f} times, wanted {}: {}\n", text, ratio, wanted,
             ratio >= wanted ? "met" : "MISSED");
}

void compare_rates(const Machine& machine, int seconds, int rounds) {
  const Capstone capstone;
  const Address nginx_address = free_address();
  const Nginx nginx(FIBLOOP_SCRATCH_DIR,
                    fmt::format(R"(server {{ listen {}; location / {{ return 200 "1\n"; }} }})",
                                nginx_address.to_string()));
  const std::vector<int> server_core{machine.cores.front()};
  const Server go({.command = {FIBLOOP_SCRATCH_DIR "/http_go"}, .cores = server_core});
  const Server node({{"node", FIBLOOP_HTTP_DIR "/server.mjs"}, server_core});
  std::array contenders{Contender{"capstone", capstone, capstone.address},
                        Contender{"nginx", nginx, nginx_address}, Contender{"Go", go, go.address()},
                        Contender{"Node", node, node.address()}};
  for (const Contender& contender : contenders) {
    pin(contender.process.id(), server_core);
    check_reply(contender);
    run_wrk(contender, 1, 1, machine.cores.back());  // To warm up.
  }

  // They take turns, so that a slow spell of the machine falls on all of them.
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t depth = 0; depth < depths.size(); ++depth) {
      for (Contender& contender : contenders) {
        std::vector<Run>& runs = contender.runs[depth];
        runs.push_back(run_wrk(contender, depths[depth], seconds, machine.cores.back()));
        std::ranges::sort(runs, {}, &Run::rate);
      }
    }
  }

  fmt::print("Requests a second on 64 connections: median (least-most) of {} runs of {} s\n\n",
             rounds, seconds);
  fmt::print("{:10}{:>40}{:>40}\n", "", "one at a time", "16 pipelined");
  for (const Contender& contender : contenders) {
    fmt::print("{:10}", contender.name);
    for (std::size_t depth = 0; depth < depths.size(); ++depth) {
      const Run& median = contender.median(depth);
      fmt::print("{:>40}", fmt::format("{:.0f} ({:.0f}-{:.0f}), {:3.0f}% busy", median.rate,
                                       contender.runs[depth].front().rate,
                                       contender.runs[depth].back().rate, 100 * median.busy));
    }
    fmt::print("\n");
  }
  const auto& [ours, first, second, third] = contenders;
  const double best = std::max({first.median(1).rate, second.median(1).rate, third.median(1).rate});
  print_target("\nOne at a time, against nginx", ours.median(0).rate / first.median(0).rate, 1);
  print_target("Pipelined, against the best of the others", ours.median(1).rate / best, 4);
}

void measure_websockets(int count) {
  using namespace std::string_view_literals;
  const Capstone capstone;
  std::list<Connection> clients;
  const auto add_client = [&] {
    Connection& client = clients.emplace_back(capstone.address);
    client.send(
        "GET /ws HTTP/1.1\r\nHost: bench\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
        "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n");
    expect_status(client, "101");
    // "10", and then a ping whose echo ends the line, once the answer is in.
    client.send(
        "\x81\x82\0\0\0\0"
        "10"sv);
    wait_until_ready(client.socket().number(), fibloop::os::Direction::read, Clock::now() + 10s);
    client.send("\x89\x81\0\0\0\0\n"sv);
    if (client.read_line() !=
        "\x81\x02"
        "55\x8a\x01")
      throw std::runtime_error("wrong message");
  };
  add_client();  // The first one pays for code and tables that all share.
  const std::size_t before = memory_used(capstone.id());
  for (int added = 0; added < count; ++added) add_client();
  const std::size_t each = (memory_used(capstone.id()) - before) / count;
  fmt::print("{} idle WebSockets: {} bytes each, wanted at most 1500: {}\n", count, each,
             each <= 1500 ? "met" : "MISSED");
}

int number_in(std::string_view text) {
  int number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ptr != text.end() || number < 1 ||
      number > 60) {
    throw std::invalid_argument("give seconds a run and then rounds, each from 1 to 60");
  }
  return number;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const int seconds = argc > 1 ? bench::number_in(argv[1]) : 2;
  const int rounds = argc > 2 ? bench::number_in(argv[2]) : 5;
  const bench::Machine machine = bench::Machine::examine();
  fmt::print("{}, {}\n", machine.processor, machine.kernel);
  std::fflush(stdout);
  bench::compare_rates(machine, seconds, rounds);
  bench::measure_websockets(machine.most_connections);
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
