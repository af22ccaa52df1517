// `fibbench soak` keeps one server under good clients, bad clients and signals, and sees what is
// left. docs/testing.md describes the rounds.

#include <array>
#include <csignal>
#include <limits>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fibbench/command_line.hpp>
#include <fibbench/driver/process.hpp>
#include <fibbench/driver/usage.hpp>
#include <fibbench/load/units.hpp>
#include <soak/visits.hpp>

namespace bench::soak {
namespace {
using namespace std::chrono_literals;

constexpr std::array protocols{Protocol::line, Protocol::http, Protocol::websocket};
constexpr int clients_at_once = 8;
/// How much memory may grow over the rounds. Of 100,000 connections, it is under three bytes each.
constexpr std::size_t memory_slack = std::size_t{256} * 1024;

/// A loop empties its cache of blocks within two seconds of its last work.
constexpr auto time_to_rest = 2200ms;

using WebAddress = std::optional<fibloop::os::Address>;

struct Options {
  std::vector<std::string> command;  ///< It must announce its address.
  int rounds = 40;                   ///< After a warm-up of a tenth as many, and at least one.
  int seed = 1;            ///< Decides what the clients send, though not how they overlap.
  bool http = false;       ///< Two clients in three go to the address after "http on ".
  bool sanitized = false;  ///< A sanitizer's own memory grows, so the level is not judged.
};

struct Counts {
  std::uint64_t connections = 0;
  std::uint64_t replies = 0;
  std::uint64_t signals = 0;
};

struct Level {
  std::size_t descriptors = 0;
  std::size_t memory = 0;
};

/// None of these may cost a client anything. A stop cuts a sleeping system call short.
void pester(const Server& server, Counts& counts, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    for (const int signal : {SIGPIPE, SIGCHLD, SIGWINCH, SIGSTOP, SIGCONT}) {
      server.signal(signal);
      ++counts.signals;
      std::this_thread::sleep_for(signal == SIGSTOP ? 1ms : 5ms);
    }
  }
}

std::string_view over(Protocol protocol) {
  if (protocol == Protocol::line) return "";
  return protocol == Protocol::http ? ", over HTTP" : ", over a WebSocket";
}

void play_round(const Server& server, const WebAddress& web, std::mt19937& random, Counts& counts) {
  std::mutex mutex;
  std::vector<Manner> waiting = deal_round(random);
  std::string fault;

  const auto play = [&] {
    std::unique_lock lock(mutex);
    while (!waiting.empty() && fault.empty()) {
      const Manner manner = waiting.back();
      waiting.pop_back();
      const Protocol protocol = web ? protocols.at(random() % protocols.size()) : Protocol::line;
      Visit visit{protocol == Protocol::line ? server.address() : *web, protocol,
                  std::mt19937(random())};
      lock.unlock();
      try {
        manner.play(visit);
        lock.lock();
      } catch (const std::exception& error) {
        lock.lock();
        if (fault.empty())
          fault = fmt::format("{}{}: {}", manner.name, over(protocol), error.what());
      }
      counts.connections += visit.connections;
      counts.replies += visit.replies;
    }
  };
  {
    const std::jthread signaller(
        [&](const std::stop_token& stop) { pester(server, counts, stop); });
    std::vector<std::jthread> clients(clients_at_once);
    for (std::jthread& client : clients) client = std::jthread(play);
  }
  if (!fault.empty()) throw std::runtime_error(fault);
}

Level level_of(const Server& server) {
  return {open_descriptors(server.id()), memory_written(server.id())};
}

/// The level once the server has seen the last clients off.
Level level_at_rest(const Server& server, const WebAddress& web) {
  // The server accepts in order, so once a new client is served, the backlog is empty.
  for (const auto& address : {web.value_or(server.address()), server.address()}) {
    Connection last(address);
    last.half_close();
    last.read_line();
  }
  // A worker process is killed if its client leaves, and started again only when it is needed. So
  // give them all work, to find as many each time.
  Connection employer(server.address());
  for (int count = 0; count < 64; ++count) employer.send("24\n");
  employer.half_close();
  while (employer.read_line()) continue;

  std::this_thread::sleep_for(time_to_rest);
  return level_of(server);
}

std::string show_bytes(std::size_t bytes) { return show(double(bytes), Unit::bytes); }

void show_level(std::string_view when, const Level& level) {
  fmt::print("  {:<8}{:>4} descriptors{:>12}\n", when, level.descriptors, show_bytes(level.memory));
}

bool has_logged_a_failure(const Server& server) {
  std::istringstream log(server.errors());
  for (std::string line; std::getline(log, line);) {
    const bool provoked = line.starts_with("out of descriptors") || line.starts_with("stall: ") ||
                          line.starts_with("a client sent digits and no newline");
    if (!provoked) return true;
  }
  return false;
}

bool has_grown(const Level& warm, const Level& end) {
  return end.memory > warm.memory + memory_slack;
}

void stop_and_judge(const Server& server, const Level& warm, const Level& end, bool sanitized) {
  std::vector<std::string> faults;
  if (end.descriptors > warm.descriptors) {
    faults.push_back(fmt::format("descriptors grew by {}", end.descriptors - warm.descriptors));
  }
  if (has_grown(warm, end) && !sanitized) {
    faults.push_back("memory grew by " + show_bytes(end.memory - warm.memory));
  }
  server.signal(SIGTERM);
  if (server.wait(30s) != 0) faults.emplace_back("SIGTERM did not end it with code 0");
  if (has_logged_a_failure(server)) faults.emplace_back("it logged a failure");
  if (!faults.empty()) throw std::runtime_error(fmt::format("{}", fmt::join(faults, "; ")));
}

void soak(const Server& server, const Options& options) {
  WebAddress web;
  if (options.http) web = fibloop::os::Address::parse(server.wait_for_line("http on ", 10s));
  std::mt19937 random(options.seed);
  const auto play = [&](int rounds) {
    Counts counts;
    for (; rounds > 0; --rounds) play_round(server, web, random, counts);
    return counts;
  };
  show_level("cold", level_of(server));
  // What is made once, on first use, is no leak: workers, and the usual spare stacks.
  play(std::max(1, options.rounds / 10));
  const Level warm = level_at_rest(server, web);
  show_level("warm", warm);

  const auto start = Clock::now();
  const Counts counts = play(options.rounds);
  const Seconds time = Clock::now() - start;
  Level end = level_at_rest(server, web);
  // One block that lies high in the heap by chance keeps all the free memory below it. Further
  // rounds move such a block, but only add to a leak.
  for (int tries = 0; tries < 3 && has_grown(warm, end) && !options.sanitized; ++tries) {
    play(1);
    end.memory = level_at_rest(server, web).memory;
  }
  show_level("end", end);
  fmt::print("  {} connections, {} right replies and {} signals in {}\n",
             show(double(counts.connections), Unit::count),
             show(double(counts.replies), Unit::count), show(double(counts.signals), Unit::count),
             show(time));
  stop_and_judge(server, warm, end, options.sanitized);
}

/// Prints the counts and the levels. Throws std::runtime_error, naming the fault.
void run(const Options& options) {
  const Server server({.command = options.command, .descriptor_limit = descriptor_limit});
  if (const std::string host = server.address().host(); host != "127.0.0.1" && host != "::1") {
    throw std::runtime_error("a soak stays on loopback, and this server listens on " + host);
  }
  try {
    soak(server, options);
  } catch (const std::exception& fault) {
    const std::optional<int> code = server.wait(100ms);
    throw std::runtime_error(fmt::format(
        "{} (seed {})\n{}{:.8000}", fault.what(), options.seed,
        code > 0 ? fmt::format("The server ended with code {}.\n", *code) : "", server.errors()));
  }
}

}  // namespace
}  // namespace bench::soak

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
