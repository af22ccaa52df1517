#include <soak/soak.hpp>

#include <array>
#include <csignal>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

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
  // It accepts in order, so a client that is served has none left before it.
  for (const auto& address : {web.value_or(server.address()), server.address()}) {
    Connection last(address);
    last.half_close();
    last.read_line();
  }
  // A worker process is killed if its client leaves, and started again only when it is needed.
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

}  // namespace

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

}  // namespace bench::soak
