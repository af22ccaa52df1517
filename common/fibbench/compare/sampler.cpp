#include <fibbench/compare/sampler.hpp>

#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

namespace bench {
namespace {

/// Every run gets a fresh server, so that none inherits another's heap or connections.
Sample run(const Machine& machine, const Table& table, const Contender& contender) {
  const Scenario& scenario = table.scenario;
  const std::vector<int>& all = machine.cores;
  const bool shares_cores = scenario.heavy || all.size() == 1;
  const std::vector<int> server_cores = shares_cores ? all : std::vector{all.back()};
  pin(::getpid(), shares_cores ? all : std::vector{all.front()});

  Launch launch{contender.command, contender.pinned_after_start ? all : server_cores};
  if (scenario.wait_ms > 0) {
    launch.command.insert(launch.command.end(), {"--wait-ms", std::to_string(scenario.wait_ms)});
  }
  const Server server(launch);
  try {
    pin(server.id(), server_cores);
    InterferenceMeter meter(server.id(), shares_cores ? all : std::vector{all.front(), all.back()});
    const Seconds warm_up = std::max(table.effort.window / 5, contender.warm_up);
    Sample sample = scenario.measure({server, machine, table.effort.window, warm_up, meter});
    sample["interference"] = meter.share();
    return sample;
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{}. {}", error.what(), server.errors().substr(0, 300)));
  }
}

// A machine may change its speed by a third from one second to the next, so that a rate means
// little except beside another from the same moment.
Sample take_once(const Machine& machine, const Table& table, const Contender& contender) {
  if (table.scenario.paired.empty()) return run(machine, table, contender);
  const std::vector<Contender> all = all_contenders(machine);
  const Sample of_floor = run(machine, table, *std::ranges::find(all, "floor", &Contender::name));
  return beside_floor(table.scenario, run(machine, table, contender), of_floor);
}

}  // namespace

Sample beside_floor(const Scenario& scenario, Sample sample, const Sample& of_floor) {
  for (const std::string& key : scenario.paired) {
    sample[to_floor(key)] = sample.at(key) / of_floor.at(key);
  }
  sample["interference"] = std::max(sample.at("interference"), of_floor.at("interference"));
  return sample;
}

Sample take_sample(Report& report, const Table& table, const Contender& contender) {
  const int most_retakes = 4;  // So that one busy spell cannot use up the whole budget.
  Sample best = take_once(report.machine, table, contender);
  for (int retake = 0; retake < most_retakes; ++retake) {
    if (best.at("interference") <= most_interference || report.retake_budget <= Seconds()) break;
    const auto start = Clock::now();
    const Sample next = take_once(report.machine, table, contender);
    report.retake_budget -= Clock::now() - start;
    ++report.retakes;
    if (next.at("interference") < best.at("interference")) best = next;
  }
  return best;
}

}  // namespace bench
