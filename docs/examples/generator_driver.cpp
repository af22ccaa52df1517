// co_await, made by hand. A generator yields a promise where it would wait, and a driver resumes it
// with the outcome.

#include <fmt/format.h>

#include <fibloop/async.hpp>
#include <fibloop/coro/generator.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

/// Yields promises of an int, is sent their values, and returns an int.
using Script = Generator<Promise<int>, int, int>;

/// Runs the script to its end. What it returns or throws settles the promise.
Promise<int> drive(std::shared_ptr<Script> script) {
  if (!script->valid()) return resolved(script->result());
  return script->current().on_settled([script](Outcome<int> outcome) {
    if (outcome.ok()) {
      script->send(outcome.take());
    } else {
      script->throw_in(outcome.error);
    }
    return drive(script);
  });
}

Promise<int> price_of(std::string item) {
  return sleep(10ms).then([item] {
    if (item == "cake") throw std::runtime_error("no cake today");
    return item == "tea" ? 3 : 4;
  });
}

Script order() {
  const int tea = co_yield price_of("tea");
  fmt::print("tea costs {}\n", tea);
  try {
    co_return tea + (co_yield price_of("cake"));
  } catch (const std::runtime_error& error) {
    fmt::print("caught: {}\n", error.what());
  }
  co_return tea + (co_yield price_of("toast"));
}

int main() {
  const auto script = std::make_shared<Script>(order());
  const int total = run([script] { return drive(script); });
  fmt::print("total: {}\n", total);
}
