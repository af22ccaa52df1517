// A channel and a mutex between fibers of one thread, beside Boost.Fiber's and Go's.

#include <mutex>

#include <boost/fiber/buffered_channel.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/mutex.hpp>
#include <boost/fiber/operations.hpp>

#include <bench/micro/measure.hpp>
#include <fibloop/async.hpp>

namespace micro {
namespace {

constexpr std::int64_t operations = 100'000;
constexpr std::int64_t sum_of_items = operations * (operations - 1) / 2;

// One fiber sends numbers to another, through a channel of the given capacity.

void channel_fibloop(benchmark::State& state) {
  const fibloop::Loop loop;
  for ([[maybe_unused]] auto iteration : state) {
    const fibloop::Channel<std::int64_t> channel(state.range(0));
    const auto sender = fibloop::spawn([&] {
      for (std::int64_t item = 0; item < operations; ++item) await(channel.send(item));
      channel.close();
    });
    const auto receiver = fibloop::spawn([&] {
      std::int64_t sum = 0;
      while (const auto item = await(channel.receive())) sum += *item;
      return sum;
    });
    if (await(receiver) != sum_of_items) state.SkipWithError("an item was lost");
  }
  count_operations(state, operations);
}

void channel_boost(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    boost::fibers::buffered_channel<std::int64_t> channel(state.range(0) + 1);  // One is unused.
    boost::fibers::fiber sender([&] {
      for (std::int64_t item = 0; item < operations; ++item) channel.push(item);
      channel.close();
    });
    std::int64_t sum = 0;
    for (const std::int64_t item : channel) sum += item;
    sender.join();
    if (sum != sum_of_items) state.SkipWithError("an item was lost");
  }
  count_operations(state, operations);
}

// So many fibers take turns at a mutex. Each gives way while it holds it, which on one thread is
// the only reason to have one.

void mutex_fibloop(benchmark::State& state) {
  const fibloop::Loop loop;
  for ([[maybe_unused]] auto iteration : state) {
    fibloop::Mutex mutex;
    std::vector<fibloop::Promise<>> fibers(state.range(0));
    for (auto& fiber : fibers) {
      fiber = fibloop::spawn([&] {
        for (std::int64_t turn = 0; turn < operations / state.range(0); ++turn) {
          const fibloop::Permit held = await(mutex.lock());
          fibloop::yield();
        }
      });
    }
    await(all(std::move(fibers)));
  }
  count_operations(state, operations);
}

void mutex_boost(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    boost::fibers::mutex mutex;
    std::vector<boost::fibers::fiber> fibers(state.range(0));
    for (auto& fiber : fibers) {
      fiber = boost::fibers::fiber([&] {
        for (std::int64_t turn = 0; turn < operations / state.range(0); ++turn) {
          const std::lock_guard held(mutex);
          boost::this_fiber::yield();
        }
      });
    }
    for (auto& fiber : fibers) fiber.join();
  }
  count_operations(state, operations);
}

BENCHMARK(channel_fibloop)->Name("channel/fibloop")->Arg(1)->Arg(127)->UseRealTime();
BENCHMARK(channel_boost)->Name("channel/boost_fiber")->Arg(1)->Arg(127)->UseRealTime();
BENCHMARK_CAPTURE(in_go, , "channel")->Name("channel/go")->Arg(1)->Arg(127)->Apply(timed_by_peer);
BENCHMARK(mutex_fibloop)->Name("mutex/fibloop")->Arg(1)->Arg(100)->UseRealTime();
BENCHMARK(mutex_boost)->Name("mutex/boost_fiber")->Arg(1)->Arg(100)->UseRealTime();
BENCHMARK_CAPTURE(in_go, , "mutex")->Name("mutex/go")->Arg(1)->Arg(100)->Apply(timed_by_peer);

}  // namespace
}  // namespace micro
