// A coroutine outlives the variable that its reference parameter points to.

#include <vector>

#include <fibloop/coro/generator.hpp>

#include "trap.hpp"

using fibloop::Generator;

Generator<> serve(const int& socket) {  // The frame keeps only the address.
  say(fmt::format("serving socket {}", socket));
  co_return;
}

Generator<> serve_fixed(int socket) {  // The frame keeps a copy.
  say(fmt::format("serving socket {}", socket));
  co_return;
}

int main(int argc, char** argv) {
  const bool fixed = wants_fix(argc, argv);
  std::vector<Generator<>> tasks;
  for (const int socket : {4, 5, 6}) {
    tasks.push_back(fixed ? serve_fixed(socket) : serve(socket));
  }
  for (Generator<>& task : tasks) task.next();  // Only now do their bodies run.
}
