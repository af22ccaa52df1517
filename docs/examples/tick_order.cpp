// The order of a tick. The callbacks are added in about the reverse of the order in which they run.

#include <csignal>

#include <fmt/format.h>

#include <fibloop/async.hpp>
#include <fibloop/os/socket.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

int main() {
  Loop loop;
  const auto [socket, peer] = os::Socket::pair();  // A new socket is ready to be written.

  const Handle listener = loop.on_signal(SIGUSR1, [] { fmt::print("signal listener\n"); });
  std::raise(SIGUSR1);

  Handle watcher;
  watcher = loop.watch(socket.number(), os::Direction::write, [&] {
    fmt::print("watcher\n");
    watcher.cancel();  // Or it would run in every tick.
  });

  const Handle timer = loop.after(0ms, [] { fmt::print("timer\n"); });

  loop.defer([&] {
    loop.defer([&] {
      fmt::print("deferred call of the next tick\n");
      loop.stop();
    });
    resolved().then([] { fmt::print("promise reaction\n"); }).detach();
    fmt::print("deferred call\n");
  });

  fmt::print("before the loop\n");
  loop.run();
}
