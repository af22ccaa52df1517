// A fiber's yield, and its whole life, beside Boost.Fiber's and Go's.

#include <vector>

#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>
#include <boost/fiber/pooled_fixedsize_stack.hpp>

#include <bench/micro/measure.hpp>
#include <fibloop/async.hpp>

namespace micro {
namespace {

constexpr std::int64_t yields_in_all = 1'000'000;

void yield_fibloop(benchmark::State& state) {
  const fibloop::Loop loop;
  const std::int64_t turns = yields_in_all / state.range(0);
  for ([[maybe_unused]] auto iteration : state) {
    std::vector<fibloop::Promise<>> fibers(state.range(0));
    for (auto& fiber : fibers) {
      fiber = fibloop::spawn([turns] {
        for (std::int64_t turn = 0; turn < turns; ++turn) fibloop::yield();
      });
    }
    for (const auto& fiber : fibers) fibloop::await(fiber);
  }
  count_operations(state, yields_in_all);
}

void yield_boost(benchmark::State& state) {
  const std::int64_t turns = yields_in_all / state.range(0);
  for ([[maybe_unused]] auto iteration : state) {
    std::vector<boost::fibers::fiber> fibers(state.range(0));
    for (auto& fiber : fibers) {
      fiber = boost::fibers::fiber([turns] {
        for (std::int64_t turn = 0; turn < turns; ++turn) boost::this_fiber::yield();
      });
    }
    for (auto& fiber : fibers) fiber.join();
  }
  count_operations(state, yields_in_all);
}

void spawn_fibloop(benchmark::State& state) {
  const fibloop::Loop loop;
  fibloop::await(fibloop::spawn([&] {
    for ([[maybe_unused]] auto iteration : state) fibloop::await(fibloop::spawn([] {}));
  }));
  count_operations(state, 1);
}

void spawn_boost(benchmark::State& state) {
  boost::fibers::pooled_fixedsize_stack stacks;  // Its fastest; these have no guard page.
  for ([[maybe_unused]] auto iteration : state) {
    boost::fibers::fiber(std::allocator_arg, stacks, [] {}).join();
  }
  count_operations(state, 1);
}

/// So many fibers are alive at once: each starts, gives way to the others, and ends. Then again.
void turnover_fibloop(benchmark::State& state) {
  const fibloop::Loop loop;
  const auto round = [&] {
    fibloop::await(fibloop::task_group([&](fibloop::TaskGroup& group) {
      for (std::int64_t count = 0; count < state.range(0); ++count)
        group.spawn([] { fibloop::yield(); });
    }));
  };
  round();  // Go is timed warm too.
  for ([[maybe_unused]] auto iteration : state) round();
  count_operations(state, state.range(0));
}

BENCHMARK(turnover_fibloop)->Name("turnover/fibloop")->Arg(100)->Arg(10'000)->UseRealTime();
BENCHMARK_CAPTURE(in_go, , "turnover")
    ->Name("turnover/go")
    ->Arg(100)
    ->Arg(10'000)
    ->Apply(timed_by_peer);
BENCHMARK(yield_fibloop)->Name("yield/fibloop")->Arg(2)->Arg(100)->UseRealTime();
BENCHMARK(yield_boost)->Name("yield/boost_fiber")->Arg(2)->Arg(100)->UseRealTime();
BENCHMARK(spawn_fibloop)->Name("spawn_join/fibloop")->UseRealTime();
BENCHMARK(spawn_boost)->Name("spawn_join/boost_fiber")->UseRealTime();

}  // namespace
}  // namespace micro
