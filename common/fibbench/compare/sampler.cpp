#include <fibbench/compare/sampler.hpp>

#include <unistd.h>

#include <stdexcept>

#include <fmt/format.h>

namespace bench {

Sample Sampler::take(const Scenario& scenario, const Contender& contender) {
  const int most_retakes = 4;  // So that one long spell leaves some budget for later samples.
  Sample best = take_once(scenario, contender);
  for (int retake = 0; retake < most_retakes; ++retake) {
    if (best.at("interference") <= most_interference || retake_budget_ <= Seconds()) break;
    const auto start = Clock::now();
    const Sample next = take_once(scenario, contender);
    retake_budget_ -= Clock::now() - start;
    ++retakes_;
    if (next.at("interference") < best.at("interference")) best = next;
  }
  return best;
}

/// Every sample gets a fresh server, so that none inherits another's heap or connections.
Sample Sampler::take_once(const Scenario& scenario, const Contender& contender) const {
  const std::vector<int>& all = machine_.cores;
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
    Sample sample = scenario.measure({server, machine_, window_, meter});
    sample["interference"] = meter.share();
    return sample;
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{}. {}", error.what(), server.errors().substr(0, 300)));
  }
}

}  // namespace bench
