// Two tasks wait equally long. One of them blocks the thread, and the stall detector names it.

#include <thread>

#include <fmt/format.h>

#include <fibloop/async.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

int main() {
  Loop loop;
  loop.detect_stalls(200ms);

  run([] {
    await(spawn([] { await(sleep(600ms)); }, "polite"));
    fmt::print("the polite task is done\n");

    await(spawn([] { std::this_thread::sleep_for(600ms); }, "rude"));
    fmt::print("the rude task is done\n");
  });
}
