// Three ways to keep slow work off the loop: a thread, a process, and the file functions.
// Usage: example_workers FILE, which it creates or replaces

#include <cstdlib>

#include <fmt/format.h>

#include <fibloop/fibloop.hpp>

using namespace fibloop;

int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

void offload(const std::string& file) {
  ThreadPool threads({.workers = 2});
  const auto [a, b] = await(all(threads.submit([] { return fibonacci(25); }),
                                threads.submit([] { return fibonacci(26); })));
  fmt::print("threads: {} and {}\n", a, b);

  ProcessPool processes({.workers = 1});
  try {
    await(processes.submit("crash", ""));
  } catch (const WorkerDied&) {
    fmt::print("a worker died\n");
  }
  fmt::print("its successor: {}\n", await(processes.submit("greet", "Ada")));

  await(write_file(file, std::to_string(a + b)));
  fmt::print("the file: {}\n", await(read_file(file)));
}

int main(int argc, char** argv) try {
  ProcessPool::serve_if_worker({
      {"greet", [](const std::string& name) { return "hello, " + name; }},
      {"crash", [](const std::string&) -> std::string { std::_Exit(1); }},
  });
  if (argc != 2) throw std::invalid_argument("give the name of a file to write");
  run([&] { offload(argv[1]); });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
