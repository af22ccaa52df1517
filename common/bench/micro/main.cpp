// fibloop_microbench: the runtime's primitives beside other libraries'. It takes Google Benchmark's
// options, and ends with the median cost of each operation and the ratios to the targets.

#include <array>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <bench/load/figure.hpp>
#include <bench/micro/measure.hpp>
#include <fibloop/work/process_pool.hpp>

namespace {

struct Target {
  const char* ours;
  const char* peer;
  double speed_up;
};

constexpr std::array targets{
    Target{"timer/fibloop_at/1000000/random:0", "timer/libev/1000000/random:0", 2},
    Target{"timer/fibloop_at/1000000/random:1", "timer/libev/1000000/random:1", 2},
    Target{"timer/fibloop_after/1000000/random:0", "timer/libev/1000000/random:0", 2},
    Target{"timer/fibloop_after/1000000/random:1", "timer/libev/1000000/random:1", 2},
    Target{"yield/fibloop/2", "yield/boost_fiber/2", 2},
    Target{"yield/fibloop/100", "yield/boost_fiber/100", 2},
    Target{"spawn_join/fibloop", "spawn_join/boost_fiber", 2},
    Target{"then/fibloop/1000000", "then/node/1000000", 10},
};

class Summary final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      std::string name = run.run_name.function_name;
      if (!run.run_name.args.empty()) name += '/' + run.run_name.args;
      std::vector<double>& costs = nanoseconds_[name];
      const auto cost = run.counters.find(micro::cost_counter);
      if (run.iterations > 0 && cost != run.counters.end()) costs.push_back(cost->second * 1e9);
    }
  }

  void Finalize() override {
    fmt::print("{:<46}{:>10}  least to most\n", "operation/size", "median ns");
    for (const auto& [name, costs] : nanoseconds_) {
      if (costs.empty()) {
        fmt::print("{:<46}{:>10}\n", name, "skipped");
      } else {
        const bench::Figure cost(costs);
        fmt::print("{:<46}{:>10.1f}  {:.1f} to {:.1f}\n", name, cost.median, cost.least, cost.most);
      }
    }
    for (const Target& target : targets) {
      if (nanoseconds_[target.ours].empty() || nanoseconds_[target.peer].empty()) continue;
      const double ratio = median(target.peer) / median(target.ours);
      fmt::print("{}: {} is {:.3f} times as fast as {}; the target is {}\n",
                 ratio >= target.speed_up ? "met" : "MISSED", target.ours, ratio, target.peer,
                 target.speed_up);
    }
  }

 private:
  double median(const std::string& name) const {
    return bench::Figure(nanoseconds_.at(name)).median;
  }

  std::map<std::string, std::vector<double>> nanoseconds_;
};

}  // namespace

int main(int argc, char** argv) {
  fibloop::ProcessPool::serve_if_worker({{"echo", [](const std::string& input) { return input; }}});
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  micro::register_features();
  Summary summary;
  benchmark::RunSpecifiedBenchmarks(&summary);
  benchmark::Shutdown();
}
