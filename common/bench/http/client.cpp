// fibloop's client for `make compare-http`, with every option at its default.
// Usage: http_client_fibloop URL SECONDS

#include <fibloop/http/client.hpp>

#include <fmt/format.h>

#include <bench/http/bodies.hpp>
#include <fibloop/async.hpp>

namespace bench {
namespace {

using namespace fibloop;

constexpr int fetchers = 16;

void fetch(const std::string& url, std::chrono::duration<double> length) {
  const http::Client client;
  const TimePoint start = Loop::current().now();
  const auto elapsed = [&] { return std::chrono::duration<double>(Loop::current().now() - start); };
  double replies = 0;
  const auto keep_fetching = [&] {
    for (; elapsed() < length; ++replies) {
      const http::Response reply = await(client.get(url));
      if (reply.status != 200 || reply.body != short_body) throw std::runtime_error("wrong reply");
    }
  };
  std::vector<Promise<>> tasks(fetchers);
  for (Promise<>& task : tasks) task = spawn(keep_fetching);
  await(all(std::move(tasks)));
  fmt::print("replies a second: {}\n", replies / elapsed().count());
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("give URL SECONDS");
  fibloop::run([&] { bench::fetch(argv[1], std::chrono::duration<double>(std::stod(argv[2]))); });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
