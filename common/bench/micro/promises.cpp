// Building a chain of `then` steps and settling it, beside Node's promises.

#include <bench/micro/measure.hpp>
#include <fibloop/async.hpp>

namespace micro {
namespace {

void chain_fibloop(benchmark::State& state) {
  const fibloop::Loop loop;
  for ([[maybe_unused]] auto iteration : state) {
    fibloop::Promise<int> chain = fibloop::resolved(0);
    for (std::int64_t step = 0; step < state.range(0); ++step) {
      chain = chain.then([](int count) { return count + 1; });
    }
    if (fibloop::await(chain) != state.range(0)) state.SkipWithError("the chain lost a step");
  }
  count_operations(state, state.range(0));
}

BENCHMARK(chain_fibloop)->Name("then/fibloop")->Arg(1000)->Arg(1'000'000)->UseRealTime();
BENCHMARK(chain_in_node)->Name("then/node")->Arg(1000)->Arg(1'000'000)->Apply(timed_by_peer);

}  // namespace
}  // namespace micro
