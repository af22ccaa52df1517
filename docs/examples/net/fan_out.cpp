// Fetches several URLs at once, so they take as long as the slowest. One failure spoils no other.
// Usage: example_fan_out URL...

#include <fmt/format.h>

#include <fibloop/async.hpp>
#include <fibloop/http/client.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

/// Returns the exit code.
int fetch_all(const std::vector<std::string>& urls) {
  const http::Client client;

  std::vector<Promise<http::Response>> fetches;
  fetches.reserve(urls.size());
  for (const std::string& url : urls) fetches.push_back(client.fetch({.url = url, .limit = 10s}));

  int exit_code = 0;
  auto url = urls.begin();
  for (const Outcome<http::Response>& outcome : await(settle(std::move(fetches)))) {
    if (outcome.ok()) {
      fmt::print("{}: {}, {} bytes\n", *url++, outcome.value->status, outcome.value->body.size());
    } else {
      fmt::print("{}: failed: {}\n", *url++, message_of(outcome.error));
      exit_code = 1;
    }
  }
  return exit_code;
}

int main(int argc, char** argv) try {
  const std::vector<std::string> urls(argv + 1, argv + argc);
  if (urls.empty()) throw std::invalid_argument("give one or more URLs");
  return run([&] { return fetch_all(urls); });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
