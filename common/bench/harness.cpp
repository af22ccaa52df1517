#include <bench/harness.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include <fmt/format.h>

#include <fibbench/compare/machine.hpp>
#include <fibbench/driver/process.hpp>
#include <fibbench/load/verdict.hpp>
#include <fibloop/async.hpp>

namespace bench {
namespace {

struct Settings {
  Seconds length{0.2};
  int rounds = 9;
  std::vector<std::string> words;
};

/// Takes the first argument if it is a number.
std::optional<double> take_number(std::span<char*>& arguments) {
  if (arguments.empty()) return std::nullopt;
  char* end = nullptr;
  const double number = std::strtod(arguments.front(), &end);
  if (*end != '\0') return std::nullopt;
  arguments = arguments.subspan(1);
  return number;
}

Settings settings_from(std::span<char*> arguments) {
  Settings settings;
  const double seconds = take_number(arguments).value_or(settings.length.count());
  const double rounds = take_number(arguments).value_or(settings.rounds);
  const bool in_range = seconds >= 0.01 && seconds <= 60 && rounds >= 1 && rounds <= 60;
  if (!in_range || rounds != int(rounds)) {
    throw std::invalid_argument("give seconds a run (0.01 to 60), and then rounds (1 to 60)");
  }
  return {Seconds(seconds), int(rounds), {arguments.begin(), arguments.end()}};
}

std::vector<Benchmark> chosen(std::vector<Benchmark> rows, const std::vector<std::string>& words) {
  const auto has = [](const Benchmark& row, const std::string& word) {
    return ::strcasestr(row.name.c_str(), word.c_str()) != nullptr;
  };
  for (const std::string& word : words) {
    if (std::ranges::any_of(rows, [&](const Benchmark& row) { return has(row, word); })) continue;
    std::string names;
    for (const Benchmark& row : rows) names += "\n  " + row.name;
    throw std::invalid_argument(
        fmt::format("no row has {:?} in its name. There are:{}", word, names));
  }
  if (words.empty()) return rows;
  std::erase_if(rows, [&](const Benchmark& row) {
    return std::ranges::none_of(words, [&](const std::string& word) { return has(row, word); });
  });
  return rows;
}

void print_line(std::string_view peer, std::string_view ours, std::string_view theirs,
                std::string_view ratio, std::string_view conclusion) {
  fmt::print("  {:<18}{:>14}{:>14}  {:<13}{}\n", peer, ours, theirs, ratio, conclusion);
  std::fflush(stdout);
}

/// Each run of the peer comes right after one of ours, so that both meet the same machine.
void compare(const Measure& measure_ours, const Peer& peer, const Settings& settings) {
  peer.measure(settings.length);  // A warm-up, for peers that compile their code as they go.
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < settings.rounds; ++round) {
    ours.push_back(measure_ours(settings.length));
    theirs.push_back(peer.measure(settings.length));
  }
  const Figure ratio = ratio_of(ours, theirs);
  std::string conclusion = show(standing_of(ratio));
  if (peer.target > 0) {
    const Verdict verdict{peer.name, ratio, at_least(peer.target)};
    conclusion = fmt::format("{:<13}({}: {})", conclusion, verdict.wanted(), verdict.outcome());
  }
  print_line(peer.name, show(Figure(ours).median, Unit::rate),
             show(Figure(theirs).median, Unit::rate), show(ratio, Unit::ratio), conclusion);
}

void measure_alone(const Measure& measure_ours, const Settings& settings) {
  std::vector<double> ours(settings.rounds);
  for (double& rate : ours) rate = measure_ours(settings.length);
  print_line("no peer", show(Figure(ours).median, Unit::rate), "", "", "");
}

/// Returns whether the row came through.
bool run_row(const Benchmark& row, const Settings& settings) {
  fmt::print("{}\n", row.name);
  try {
    const Match match = row.set_up();
    for (const Peer& peer : match.peers) compare(match.ours, peer, settings);
    if (match.peers.empty()) measure_alone(match.ours, settings);
    return true;
  } catch (const std::exception& error) {
    fmt::print("  FAILED: {}\n", error.what());
    return false;
  }
}

}  // namespace

int run_benchmarks(std::span<char*> arguments, const std::vector<Benchmark>& rows) try {
  const Settings settings = settings_from(arguments);
  const std::vector<Benchmark> wanted = chosen(rows, settings.words);
  const Machine machine = Machine::examine();
  fmt::print("{}, {}. Medians of {} pairs of runs, of {} each.\n\n", machine.processor,
             machine.kernel, settings.rounds, show(settings.length));
  print_line("beside", "our rate", "its rate", "ratio", "fibloop is   (our aim)");
  bool passed = true;
  for (const Benchmark& row : wanted) passed = run_row(row, settings) && passed;
  return passed ? 0 : 1;
} catch (const std::invalid_argument& error) {
  fmt::print(stderr, "usage: [SECONDS [ROUNDS]] [WORD...]\n{}\n", error.what());
  return 2;
}

void verify(bool right) {
  if (!right) throw std::runtime_error("a result was wrong");
}

double rate_of(Seconds length, const std::function<void()>& batch) {
  batch();
  const auto start = Clock::now();
  int calls = 0;
  for (; Clock::now() - start < length; ++calls) batch();
  return calls / Seconds(Clock::now() - start).count();
}

Measure on_a_loop(Measure measure) {
  return [measure = std::move(measure)](Seconds length) {
    const fibloop::Loop loop;
    return fibloop::await(fibloop::spawn([&] { return measure(length); }));
  };
}

Measure self_timed(std::vector<std::string> command) {
  return [command = std::move(command)](Seconds length) {
    Launch launch{command};
    launch.command.push_back(fmt::format("{}", length.count()));
    const Process program(launch);
    program.wait(std::chrono::minutes(2));  // Lets it remove its files before it is killed.
    return std::stod(program.wait_for_line("rate: ", {}));
  };
}

}  // namespace bench
