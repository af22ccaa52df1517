// Fibers, promises, and what fibers of one thread coordinate with.

#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>

#include <bench/micro/loads.hpp>
#include <fibloop/async.hpp>

namespace bench::micro {
namespace {

using namespace fibloop;

constexpr int operations = 10'000;  // In one batch.

/// Times a batch that runs in a fiber.
Measure batches_of(void (*batch)()) {
  return on_a_loop([batch](Seconds length) { return operations * rate_of(length, batch); });
}

template <typename Body>
void run_fibers(int count, Body body) {
  await(task_group([&](TaskGroup& group) {
    for (int started = 0; started < count; ++started) group.spawn(body);
  }));
}

// So many yields that starting the fibers counts for nothing.
constexpr int yielding_fibers = 100;

double yield_in_fibloop(Seconds length) {
  const auto keep_yielding = [] {
    for (int turn = 0; turn < operations; ++turn) yield();
  };
  return yielding_fibers * operations *
         rate_of(length, [&] { run_fibers(yielding_fibers, keep_yielding); });
}

double yield_in_boost(Seconds length) {
  const auto keep_yielding = [] {
    for (int turn = 0; turn < operations; ++turn) boost::this_fiber::yield();
  };
  const auto batch = [&] {
    std::vector<boost::fibers::fiber> fibers(yielding_fibers);
    for (auto& fiber : fibers) fiber = boost::fibers::fiber(keep_yielding);
    for (auto& fiber : fibers) fiber.join();
  };
  return yielding_fibers * operations * rate_of(length, batch);
}

/// All are alive at once: each starts, gives way to the others, and ends.
void turnover() {
  run_fibers(operations, [] { yield(); });
}

void send_and_receive() {
  const Channel<int> channel(1);
  const Promise<> sender = spawn([&] {
    for (int item = 0; item < operations; ++item) await(channel.send(item));
    channel.close();
  });
  int sum = 0;
  while (const auto item = await(channel.receive())) sum += *item;
  await(sender);
  verify(sum == operations * (operations - 1) / 2);
}

/// On one thread, giving way while it is held is the only reason to have a mutex.
void lock_and_yield() {
  Mutex mutex;
  for (int turn = 0; turn < operations; ++turn) {
    const Permit held = await(mutex.lock());
    yield();
  }
}

void build_and_settle_chains() {
  constexpr int steps = 1000;
  for (int done = 0; done < operations; done += steps) {
    Promise<int> chain = resolved(0);
    for (int step = 0; step < steps; ++step)
      chain = chain.then([](int count) { return count + 1; });
    verify(await(chain) == steps);
  }
}

}  // namespace

Match yield_among_fibers() {
  return {on_a_loop(yield_in_fibloop), {{"Boost.Fiber", yield_in_boost, 2}}};
}

Match turn_fibers_over() { return {batches_of(turnover), {in_go("turnover", 1)}}; }

Match pass_through_a_channel() { return {batches_of(send_and_receive), {in_go("channel", 0.9)}}; }

Match take_a_mutex() { return {batches_of(lock_and_yield), {in_go("mutex", 0.9)}}; }

Match chain_promises() {
  return {batches_of(build_and_settle_chains),
          {{"Node", self_timed({"node", BENCH_SOURCE_DIR "/promise_chain.mjs"}), 2}}};
}

}  // namespace bench::micro
