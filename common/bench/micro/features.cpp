// Each feature through each interface, at a small size, a usual one and ten times that. The cost of
// one operation should hardly grow with the size.

#include <string>
#include <vector>

#include <bench/micro/measure.hpp>
#include <fibloop/fibloop.hpp>

namespace micro {
namespace {

using namespace fibloop;
using namespace std::chrono_literals;

/// Registers `batch(size)`, which does `size` operations, to run in a fiber on a fresh loop.
void feature(const std::string& name, std::int64_t usual, void (*batch)(std::int64_t),
             const std::string& backend = "auto") {
  const auto run = [=](benchmark::State& state) {
    const Loop loop({.backend = backend});
    await(spawn([&] {
      for ([[maybe_unused]] auto iteration : state) batch(state.range(0));
    }));
    count_operations(state, state.range(0));
  };
  benchmark::RegisterBenchmark(("feature/" + name).c_str(), run)
      ->Arg(usual / 100)
      ->Arg(usual)
      ->Arg(usual * 10)
      ->UseRealTime();
}

/// Starts `count` things at once, and waits for all.
template <typename Start>
void await_many(std::int64_t count, Start start) {
  std::vector<decltype(start())> promises(count);
  for (auto& promise : promises) promise = start();
  await(all(std::move(promises)));
}

void deferred_calls(std::int64_t count) {
  for (; count > 0; --count) Loop::current().defer([] {});
  await(sleep(0s));
}

Promise<int> one() { co_return 1; }

Promise<> call_coroutines(std::int64_t count) {
  for (; count > 0; --count) co_await one();
}

void task_group_children(std::int64_t count) {
  await(task_group([count](TaskGroup& group) {
    for (std::int64_t child = 0; child < count; ++child) group.spawn([] {});
  }));
}

void thread_jobs(std::int64_t count) {
  ThreadPool pool({.max_queued = static_cast<std::size_t>(count)});
  await_many(count, [&] { return pool.submit([] { return 1; }); });
}

void process_jobs(std::int64_t count) {
  ProcessPool pool;
  await_many(count, [&] { return pool.submit("echo", "1"); });
}

std::shared_ptr<Stream> echo_on(Connection connection) {
  const auto stream = Stream::open(std::move(connection));
  pipe(stream, stream);
  return stream;
}

void round_trips_with_events(std::int64_t count) {
  auto [near, far] = socket_pair();
  const auto echo = echo_on(std::move(far));
  const auto stream = Stream::open(std::move(near));
  Deferred<> done;
  stream->on_data([&](std::string_view bytes) {
    if (--count > 0) return static_cast<void>(stream->write(bytes));
    stream->close();
    done.resolve();
  });
  stream->write("x");
  await(done.promise());
}

void round_trips_in_a_fiber(std::int64_t count) {
  auto [near, far] = socket_pair();
  const auto echo = echo_on(std::move(far));
  AsyncSocket socket(std::move(near));
  for (; count > 0; --count) {
    socket.write("x");
    socket.read();
  }
}

Promise<> round_trips_in_a_coroutine(std::int64_t count) {
  auto ends = socket_pair();
  const auto echo = echo_on(std::move(ends.second));
  AsyncSocket socket(std::move(ends.first));
  for (; count > 0; --count) {
    co_await socket.send("x");
    co_await socket.receive();
  }
}

void kibibytes_through_a_pipe(std::int64_t count) {
  auto [near, far] = socket_pair();
  const auto echo = echo_on(std::move(far));
  AsyncSocket socket(std::move(near));
  const Promise<> sent = socket.send(std::string(count * 1024, 'x'));
  for (std::int64_t left = count * 1024; left > 0;) left -= std::ssize(socket.read());
  await(sent);
}

void kibibytes_through_a_child(std::int64_t count) {
  await(run_command({"cat"}, std::string(count * 1024, 'x'), count * 1024));
}

}  // namespace

void register_features() {
  feature("deferred_call", 10'000, deferred_calls);
  feature("sleep", 10'000, [](std::int64_t count) { await_many(count, [] { return sleep(0s); }); });
  feature("timeout", 10'000,
          [](std::int64_t count) { await_many(count, [] { return timeout(resolved(1), 1h); }); });
  feature("all", 10'000, [](std::int64_t count) { await_many(count, [] { return resolved(1); }); });
  feature("coroutine_call", 10'000, [](std::int64_t count) { await(call_coroutines(count)); });
  feature("coroutines_at_once", 10'000, [](std::int64_t count) {
    await_many(count, [] { return spawn([]() -> Promise<> { co_await next_turn; }); });
  });
  feature("fibers_at_once", 1000,
          [](std::int64_t count) { await_many(count, [] { return spawn([] { yield(); }); }); });
  feature("task_group_child", 10'000, task_group_children);
  feature("thread_job", 10'000, thread_jobs);
  feature("process_job", 1000, process_jobs);
  for (const std::string& backend : backend_names()) {
    feature("round_trip_events_" + backend, 1000, round_trips_with_events, backend);
  }
  feature("round_trip_fiber", 1000, round_trips_in_a_fiber);
  feature("round_trip_coroutine", 1000,
          [](std::int64_t count) { await(round_trips_in_a_coroutine(count)); });
  feature("stream_kibibyte", 10'000, kibibytes_through_a_pipe);
  feature("child_kibibyte", 10'000, kibibytes_through_a_child);
}

}  // namespace micro
