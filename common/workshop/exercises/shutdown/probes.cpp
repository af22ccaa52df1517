// What no client can bring about: a job that starts just as its caller is cancelled.

#include <atomic>
#include <future>

#include "graceful_server.cpp"
#include "tutor/tutor.hpp"

void run_probes() {
  using namespace tutor;
  probe("abandon",
        "A worker had taken a client's job, and not yet begun it. I cancelled the client.");
  if_crashed(
      "An abandoned job outlives the fiber that submitted it, and so the variables of reply_to. "
      "Capture `milliseconds` by value.");
  std::atomic<bool> armed = false;
  std::atomic<bool> held = false;
  std::promise<void> gate;
  const std::thread::id loop_thread = std::this_thread::get_id();
  after_unlock = [&, opened = gate.get_future().share()](const void* /*mutex*/) {
    if (std::this_thread::get_id() == loop_thread || !armed.exchange(false)) return;
    held = true;
    opened.wait();
  };

  auto* const pool = new ThreadPool({.workers = 1});  // Never destroyed, so never waited for.
  await(pool->submit([] {}));
  wait_until_others_sleep();
  armed = true;
  const Promise<> client = spawn([pool] { reply_to(0, *pool); });
  yield();
  wait_until_others_sleep();
  client.cancel();
  await(sleep(1ms));
  gate.set_value();
  wait_until_others_sleep();
  armed = false;
  if (held && !client.pending()) pass("a job that is abandoned owns what it uses");
}
