#include "demo.hpp"

#include <deque>
#include <stdexcept>
#include <string>

#include <fmt/format.h>

#include <fibloop/coro/generator.hpp>

using fibloop::from;
using fibloop::Generator;
using fibloop::Nothing;

namespace {

Generator<int> countdown(int n) {
  for (; n > 0; --n) co_yield n;
}

// The three types: what it yields, what it returns, what it can be sent.
Generator<Nothing, void, std::string> receiver() {
  while (true) {
    try {
      const std::string message = co_yield {};
      fmt::print("received: {}\n", message);
    } catch (const std::exception& error) {
      fmt::print("caught: {}\n", error.what());
    }
  }
}

Generator<int, std::string> launch() {
  co_yield from(countdown(2));
  co_return "lift-off";
}

Generator<int> mission() {
  const std::string outcome = co_yield from(launch());
  fmt::print("launch returned: {}\n", outcome);
}

void take_turns() {
  std::deque<std::pair<char, Generator<int>>> tasks;
  tasks.emplace_back('a', countdown(3));
  tasks.emplace_back('b', countdown(2));
  tasks.emplace_back('c', countdown(4));
  while (!tasks.empty()) {
    auto [name, task] = std::move(tasks.front());
    tasks.pop_front();
    fmt::print("{}: {}\n", name, task.current());
    task.next();
    if (task.valid()) {
      tasks.emplace_back(name, std::move(task));
    } else {
      fmt::print("{} is done\n", name);
    }
  }
}

}  // namespace

void run_demo() {
  fmt::print("1. A countdown in a for loop\n");
  for (const int n : countdown(3)) fmt::print("{}\n", n);

  fmt::print("\n2. Stepping by hand\n");
  for (auto steps = countdown(3); steps.valid(); steps.next()) fmt::print("{}\n", steps.current());

  fmt::print("\n3. Sending a value in\n");
  auto inbox = receiver();
  inbox.send("hello");
  inbox.send("again");

  fmt::print("\n4. Throwing an exception in\n");
  inbox.throw_in(std::make_exception_ptr(std::runtime_error("the line went dead")));
  inbox.send("still here");

  fmt::print("\n5. Delegation with a return value\n");
  for (const int n : mission()) fmt::print("{}\n", n);

  fmt::print("\n6. Three countdowns taking turns\n");
  take_turns();
}
