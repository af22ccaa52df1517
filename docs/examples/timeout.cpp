// A deadline on a wait. The work that misses it is cancelled, and gets to clean up.

#include <fmt/format.h>

#include <fibloop/async.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

Promise<std::string> query(Duration takes) {
  const os::ScopeExit clean_up([] { fmt::print("the query cleans up\n"); });
  co_await sleep(takes);  // On cancellation, this throws Cancelled.
  co_return "42 rows";
}

Promise<> report(Duration takes) {
  try {
    const std::string result = co_await timeout(query(takes), 100ms);
    fmt::print("result: {}\n", result);
  } catch (const TimedOut&) {
    fmt::print("gave up after 100 ms\n");
  }
}

int main() {
  run([] {
    await(report(10ms));
    await(report(1h));
  });
}
