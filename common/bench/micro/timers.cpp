// Arming and cancelling a timer while many are pending, as a server does with its timeouts:
// each operation cancels a pending timer and arms another in its place. Either the oldest goes and
// all delays are equal, as with one timeout for every request, or both are chosen at random.

#include <ev.h>
#include <uv.h>

#include <random>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include <bench/micro/measure.hpp>
#include <fibloop/loop/loop.hpp>

namespace micro {
namespace {

using std::chrono::milliseconds;

/// Calls `arm(index, delay)` for every timer, and then times further calls. A batch is long enough
/// to include the clean-up of a queue that cancels lazily.
template <typename Arm>
void time_rearming(benchmark::State& state, Arm arm) {
  const auto pending = static_cast<std::uint32_t>(state.range(0));
  std::mt19937 random(1);
  const bool at_random = state.range(1) != 0;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> script(std::size_t{4} * pending);
  for (std::uint32_t step = 0; step < script.size(); ++step) {
    script[step] = {(at_random ? random() : step) % pending, at_random ? random() % 600'000 : 0};
  }

  // Time passes: a millisecond for each thousand operations.
  std::int64_t operations = 0;
  const auto delay = [&](std::uint32_t spread) {
    return milliseconds(600'000 + spread + operations++ / 1000);
  };
  for (std::uint32_t index = 0; index < pending; ++index) arm(index, delay(script[index].second));
  for ([[maybe_unused]] auto iteration : state) {
    for (const auto& [index, spread] : script) arm(index, delay(spread));
  }
  count_operations(state, std::ssize(script));
}

void timers_after(benchmark::State& state) {
  fibloop::Loop loop;
  std::vector<fibloop::Handle> timers(state.range(0));
  time_rearming(state, [&](std::size_t index, milliseconds delay) {
    timers[index] = loop.after(delay, [] {});
  });
}

// libev and libuv count from the time at which the tick began. So does this; `after` reads the
// clock.
void timers_at(benchmark::State& state) {
  fibloop::Loop loop;
  const fibloop::TimePoint now = loop.now();
  std::vector<fibloop::Handle> timers(state.range(0));
  time_rearming(state, [&](std::size_t index, milliseconds delay) {
    timers[index] = loop.at(now + delay, [] {});
  });
}

void timers_libev(benchmark::State& state) {
  struct ev_loop* const loop = ev_loop_new(0);
  std::vector<ev_timer> timers(state.range(0));
  for (ev_timer& timer : timers) ev_init(&timer, [](struct ev_loop*, ev_timer*, int) {});
  time_rearming(state, [&](std::size_t index, milliseconds delay) {
    ev_timer_stop(loop, &timers[index]);
    ev_timer_set(&timers[index], std::chrono::duration<double>(delay).count(), 0);
    ev_timer_start(loop, &timers[index]);
  });
  ev_loop_destroy(loop);
}

void timers_libuv(benchmark::State& state) {
  uv_loop_t loop;
  uv_loop_init(&loop);
  std::vector<uv_timer_t> timers(state.range(0));
  for (uv_timer_t& timer : timers) uv_timer_init(&loop, &timer);
  time_rearming(state, [&](std::size_t index, milliseconds delay) {
    uv_timer_start(&timers[index], [](uv_timer_t*) {}, delay.count(), 0);  // It stops it first.
  });
  for (uv_timer_t& timer : timers) uv_close(reinterpret_cast<uv_handle_t*>(&timer), nullptr);
  uv_run(&loop, UV_RUN_DEFAULT);
  uv_loop_close(&loop);
}

void timers_asio(benchmark::State& state) {
  boost::asio::io_context context(1);
  std::vector<boost::asio::steady_timer> timers;
  timers.reserve(state.range(0));
  while (std::ssize(timers) < state.range(0)) timers.emplace_back(context);
  std::size_t armed = 0;
  time_rearming(state, [&](std::size_t index, milliseconds delay) {
    timers[index].expires_after(delay);
    timers[index].async_wait([](boost::system::error_code) {});
    if (++armed % 1024 == 0) context.poll();  // Asio calls the handlers of cancelled timers.
  });
}

void timer_sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgsProduct({{1000, 1'000'000}, {0, 1}})->ArgNames({"", "random"})->UseRealTime();
}

BENCHMARK(timers_after)->Name("timer/fibloop_after")->Apply(timer_sizes);
BENCHMARK(timers_at)->Name("timer/fibloop_at")->Apply(timer_sizes);
BENCHMARK(timers_libev)->Name("timer/libev")->Apply(timer_sizes);
BENCHMARK(timers_libuv)->Name("timer/libuv")->Apply(timer_sizes);
BENCHMARK(timers_asio)->Name("timer/asio")->Apply(timer_sizes);

}  // namespace
}  // namespace micro
