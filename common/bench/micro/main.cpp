// fibloop_microbench: the runtime's primitives beside other libraries'. It takes Google Benchmark's
// options, and ends with the median cost of each operation and the ratios to the targets.

#include <array>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <bench/micro/measure.hpp>
#include <fibbench/load/text_table.hpp>
#include <fibbench/load/verdict.hpp>
#include <fibloop/work/process_pool.hpp>

namespace {

struct Comparison {
  const char* ours;
  const char* peer;
  double speed_up;
};

constexpr std::array comparisons{
    Comparison{"timer/fibloop_at/1000/random:0", "timer/libev/1000/random:0", 1},
    Comparison{"timer/fibloop_at/1000/random:1", "timer/libev/1000/random:1", 1},
    Comparison{"timer/fibloop_at/1000000/random:0", "timer/libev/1000000/random:0", 2},
    Comparison{"timer/fibloop_at/1000000/random:1", "timer/libev/1000000/random:1", 2},
    Comparison{"timer/fibloop_after/1000000/random:0", "timer/libev/1000000/random:0", 2},
    Comparison{"timer/fibloop_after/1000000/random:1", "timer/libev/1000000/random:1", 2},
    Comparison{"yield/fibloop/2", "yield/boost_fiber/2", 2},
    Comparison{"yield/fibloop/100", "yield/boost_fiber/100", 2},
    Comparison{"spawn_join/fibloop", "spawn_join/boost_fiber", 2},
    Comparison{"turnover/fibloop/10000", "turnover/go/10000", 1},
    Comparison{"channel/fibloop/1", "channel/go/1", 0.9},
    Comparison{"channel/fibloop/1", "channel/boost_fiber/1", 0.9},
    Comparison{"channel/fibloop/127", "channel/go/127", 0.9},
    Comparison{"channel/fibloop/127", "channel/boost_fiber/127", 0.9},
    Comparison{"mutex/fibloop/1", "mutex/go/1", 0.9},
    Comparison{"mutex/fibloop/1", "mutex/boost_fiber/1", 0.9},
    Comparison{"mutex/fibloop/100", "mutex/go/100", 0.9},
    Comparison{"mutex/fibloop/100", "mutex/boost_fiber/100", 0.9},
    Comparison{"file_read/fibloop/65536", "file_read/libuv/65536", 1},
    Comparison{"file_read/fibloop/65536", "file_read/go/65536", 0.9},
    Comparison{"file_write/fibloop/65536", "file_write/libuv/65536", 1},
    Comparison{"file_write/fibloop/65536", "file_write/go/65536", 0.9},
    Comparison{"file_append/fibloop/128", "file_append/libuv/128", 1},
    Comparison{"file_append/fibloop/128", "file_append/go/128", 0.9},
    Comparison{"child/fibloop/1", "child/go/1", 0.9},
    Comparison{"then/fibloop/1000000", "then/node/1000000", 10},
    Comparison{"lines/fibloop/16", "lines/go/16", 0.9},
    Comparison{"lines/fibloop/100", "lines/go/100", 0.9},
    Comparison{"lines/fibloop/10000", "lines/go/10000", 0.9},
    Comparison{"udp_trip/fibloop/64", "udp_trip/libuv/64", 0.9},
    Comparison{"udp_trip/fibloop/64", "udp_trip/go/64", 0.9},
    Comparison{"unix_trip/fibloop/64", "unix_trip/libuv/64", 0.9},
    Comparison{"unix_trip/fibloop/64", "unix_trip/go/64", 0.9},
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
    bench::TextTable table{{"operation/size", "median ns", "least", "most"}};
    const auto number = [](double value) { return fmt::format("{:.1f}", value); };
    for (const auto& [name, costs] : nanoseconds_) {
      if (costs.empty()) {
        table.push_back({name, "skipped", "", ""});
      } else {
        const bench::Figure cost(costs);
        table.push_back({name, number(cost.median), number(cost.least), number(cost.most)});
      }
    }
    std::vector<bench::Verdict> verdicts;
    for (const auto& [ours, peer, speed_up] : comparisons) {
      const std::size_t rounds = nanoseconds_[ours].size();
      if (rounds == 0 || nanoseconds_[peer].size() != rounds) continue;
      verdicts.push_back({.subject = fmt::format("speed of {} over {}", ours, peer),
                          .measured = bench::ratio_of(nanoseconds_[peer], nanoseconds_[ours]),
                          .target = bench::at_least(speed_up)});
    }
    fmt::print("{}\n{}", bench::tabulate(table), bench::verdicts_text(verdicts));
  }

 private:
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
