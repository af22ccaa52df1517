// The project's speed targets. Absolute figures move from run to run, so most are ratios.

#include <algorithm>

#include <fibbench/compare/report.hpp>

namespace bench {
namespace {

struct Goal {
  std::string subject;
  std::string scenario;
  std::string key;
  std::string server;
  std::string reference;  // What it is divided by; none for a figure in the unit of its column.
  Target target;
};

std::vector<Goal> all_goals() {
  // clang-format off
  return {
      {"one client", "single", "throughput", "capstone", "floor", at_least(2)},
      {"one client", "single", "throughput", "capstone", "libuv", at_least(2)},
      {"one client", "single", "throughput", "capstone", "asio", at_least(2)},
      {"many clients", "many", "throughput", "stage5-epoll", "floor", at_least(0.85)},
      {"many clients", "many", "throughput", "capstone", "floor", at_least(0.95)},
      {"a throng of clients", "throng", "throughput", "capstone", "floor", at_least(0.95)},
      {"pipelined", "pipelined", "throughput", "capstone", "floor", at_least(0.95)},
      {"pipelined", "pipelined", "throughput", "coroutine", "floor", at_least(0.95)},
      {"pipelined", "pipelined", "throughput", "fiber", "floor", at_least(0.95)},
      {"memory for a connection", "holding", "memory", "stage5-epoll", "", at_most(7 * 1024)},
      {"memory for a connection", "holding", "memory", "capstone", "", at_most(256)},
      {"memory for a connection", "holding", "memory", "coroutine", "", at_most(800)},
      {"memory for a connection", "holding", "memory", "fiber", "", at_most(5 * 1024)},
      {"light p99", "mixed", "p99", "capstone", "libuv", at_most(0.1)},
      {"light p99", "mixed", "p99", "capstone", "libuv-matched", at_most(1)},
      {"heavy rate", "mixed", "heavy_rate", "capstone", "libuv", at_least(0.95)},
      {"second heavy client", "heavy", "slowdown", "capstone", "", at_most(1.15)},
      {"short job beside long ones, p99", "short", "p99", "capstone", "", at_most(0.020)},
      {"CPU each at 1,000/s", "rates", "cpu_at_1000", "capstone", "libuv", at_most(1.5)},
      {"CPU each at 10,000/s", "rates", "cpu_at_10000", "capstone", "libuv", at_most(1.5)},
      {"CPU each at 20,000/s", "rates", "cpu_at_20000", "capstone", "libuv", at_most(1.5)},
  };
  // clang-format on
}

std::optional<Verdict> verdict_on(const Goal& goal, const Table& table) {
  const auto has_figure = [&](const Row* row) { return row != nullptr && row->figure(goal.key); };
  const Row* const row = table.row(goal.server);
  if (!has_figure(row)) return std::nullopt;
  const std::string subject = goal.subject + ": " + goal.server;
  if (goal.reference.empty()) {
    const Unit unit = std::ranges::find(table.scenario.metrics, goal.key, &Metric::key)->unit;
    return Verdict{subject, Figure(row->values(goal.key)), goal.target, unit,
                   unit != Unit::bytes && row->disturbed() ? "disturbed" : ""};
  }

  const Row* const reference = table.row(goal.reference);
  if (!has_figure(reference)) return std::nullopt;
  const bool is_paired = row->figure(to_floor(goal.key)).has_value();
  const std::string key = is_paired ? to_floor(goal.key) : goal.key;
  const Figure ratio = is_paired && goal.reference == "floor"
                           ? Figure(row->values(key))
                           : ratio_of(row->values(key), reference->values(key));
  Verdict verdict{subject + " / " + goal.reference, ratio, goal.target};
  // A reference that the client held back flatters the ratio. One client never keeps a server busy.
  if (verdict.met() && goal.scenario != "single" && reference->limited_by_client()) {
    verdict.doubt = "client-limited";
  }
  if (row->disturbed() || reference->disturbed()) verdict.doubt = "disturbed";
  return verdict;
}

}  // namespace

std::vector<Verdict> judge(const std::vector<Table>& tables) {
  std::vector<Verdict> verdicts;
  for (const Goal& goal : all_goals()) {
    for (const Table& table : tables) {
      if (table.scenario.name != goal.scenario) continue;
      if (const auto verdict = verdict_on(goal, table)) verdicts.push_back(*verdict);
    }
  }
  return verdicts;
}

}  // namespace bench
