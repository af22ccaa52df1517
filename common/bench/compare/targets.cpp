#include <bench/compare/targets.hpp>

#include <algorithm>

namespace bench {
namespace {

struct Target {
  std::string subject;
  std::string scenario;
  std::string key;
  std::string server;
  std::string reference;  // What it is divided by; none for a size in bytes.
  bool at_least;
  double bound;
};

std::vector<Target> all_targets() {
  const bool at_least = true;
  const bool at_most = false;
  // clang-format off
  return {
      {"one client", "single", "throughput", "capstone", "floor", at_least, 2},
      {"one client", "single", "throughput", "capstone", "libuv", at_least, 2},
      {"one client", "single", "throughput", "capstone", "asio", at_least, 2},
      {"many clients", "many", "throughput", "stage5-epoll", "floor", at_least, 0.85},
      {"many clients", "many", "throughput", "capstone", "floor", at_least, 0.95},
      {"a throng of clients", "throng", "throughput", "capstone", "floor", at_least, 0.95},
      {"pipelined", "pipelined", "throughput", "capstone", "floor", at_least, 0.95},
      {"pipelined", "pipelined", "throughput", "fiber", "floor", at_least, 0.95},
      {"memory for a connection", "holding", "memory", "stage5-epoll", "", at_most, 7 * 1024},
      {"memory for a connection", "holding", "memory", "capstone", "", at_most, 256},
      {"memory for a connection", "holding", "memory", "fiber", "", at_most, 5 * 1024},
      {"light p99", "mixed", "p99", "capstone", "libuv", at_most, 0.1},
      {"light p99", "mixed", "p99", "capstone", "libuv-matched", at_most, 1},
      {"heavy rate", "mixed", "heavy_rate", "capstone", "libuv", at_least, 0.6},
      {"heavy rate, stretch goal", "mixed", "heavy_rate", "capstone", "libuv", at_least, 0.9},
      {"light p99", "mixed", "p99", "capstone-low", "libuv", at_most, 0.1},
      {"heavy rate, stretch goal", "mixed", "heavy_rate", "capstone-low", "libuv", at_least, 0.9},
      {"CPU each at 1,000/s", "rates", "cpu_at_1000", "capstone", "libuv", at_most, 1.5},
      {"CPU each at 10,000/s", "rates", "cpu_at_10000", "capstone", "libuv", at_most, 1.5},
      {"CPU each at 20,000/s", "rates", "cpu_at_20000", "capstone", "libuv", at_most, 1.5},
  };
  // clang-format on
}

std::optional<Verdict> verdict_on(const Target& target, const Table& table) {
  const auto has_figure = [&](const Row* row) { return row != nullptr && row->figure(target.key); };
  const Row* const row = table.row(target.server);
  const Row* const reference = table.row(target.reference);
  const bool is_ratio = !target.reference.empty();
  if (!has_figure(row) || (is_ratio && !has_figure(reference))) return std::nullopt;

  std::vector<double> values(row->samples.size());
  for (std::size_t repeat = 0; repeat < values.size(); ++repeat) {
    values[repeat] = row->samples[repeat].at(target.key);
    if (is_ratio) values[repeat] /= reference->samples[repeat].at(target.key);
  }
  return Verdict{
      .subject = target.subject + ": " + target.server + (is_ratio ? " / " : "") + target.reference,
      .unit = is_ratio ? Unit::ratio : Unit::bytes,
      .measured = Figure(values),
      .bound = target.bound,
      .at_least = target.at_least,
      // One client never keeps a server busy.
      .client_limited = is_ratio && target.scenario != "single" && reference->limited_by_client(),
      .disturbed = is_ratio && (row->disturbed() || reference->disturbed())};
}

}  // namespace

std::vector<Verdict> judge(const std::vector<Table>& tables) {
  std::vector<Verdict> verdicts;
  for (const Target& target : all_targets()) {
    for (const Table& table : tables) {
      if (table.scenario.name != target.scenario) continue;
      if (const auto verdict = verdict_on(target, table)) verdicts.push_back(*verdict);
    }
  }
  return verdicts;
}

}  // namespace bench
