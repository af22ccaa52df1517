// One-shot and periodic timers, and the handles that own them.

#include <fmt/format.h>

#include <fibloop/loop/loop.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

int main() {
  Loop loop;

  // Dropping a handle cancels its timer, so keep it or detach it.
  Handle alarm = loop.after(1h, [] { fmt::print("this never runs\n"); });
  loop.after(10ms, [] { fmt::print("ready\n"); }).detach();

  int count = 3;
  Handle countdown;
  countdown = loop.every(50ms, [&] {
    fmt::print("{}\n", count);
    if (--count > 0) return;
    countdown.cancel();
    alarm.cancel();
  });

  loop.run();
  fmt::print("nothing is left to wait for\n");
}
