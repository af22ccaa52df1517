// Peers in other languages. Each is a program that times itself, and prints the seconds.

#include <bench/micro/measure.hpp>
#include <fibbench/driver/process.hpp>

namespace micro {
namespace {

void run_peer(benchmark::State& state, std::vector<std::string> command) {
  command.push_back(std::to_string(state.range(0)));
  for ([[maybe_unused]] auto iteration : state) {
    const bench::Process peer({command});
    if (peer.wait(std::chrono::minutes(1)) != 0) {
      state.SkipWithError(("skipped: " + command.front() + " is missing or failed").c_str());
      break;
    }
    state.SetIterationTime(std::stod(peer.output()));
  }
}

}  // namespace

void chain_in_node(benchmark::State& state) {
  run_peer(state, {"node", MICRO_DIR "/promise_chain.mjs"});
  count_operations(state, state.range(0));
}

void in_go(benchmark::State& state, const char* load, const char* program) {
  run_peer(state, {"go", "run", std::string(MICRO_DIR "/") + program, load});
  count_operations(state, 1);
}

}  // namespace micro
