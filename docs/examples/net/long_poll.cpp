// Long polling: a request that is answered only when there is news.
//   POST /news           publishes its body
//   GET /news?after=N    gives "VERSION TEXT" once the version is not N, or 204 after 25 seconds
// Usage: example_long_poll [--port PORT]

#include <charconv>
#include <csignal>

#include <fmt/format.h>

#include <fibloop/async.hpp>
#include <fibloop/http/server.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

struct News {
  std::uint64_t version = 0;
  std::string text;
  WaitQueue<> waiters;
};

std::uint64_t version_in(const http::Request& request) {
  const std::string text = request.query("after").value_or("0");
  const char* const end = text.data() + text.size();
  std::uint64_t version = 0;
  const auto [stop, error] = std::from_chars(text.data(), end, version);
  if (error != std::errc{} || stop != end) throw http::Refusal(400, "after must be a version");
  return version;
}

Promise<http::Response> wait_for_news(News& news, std::uint64_t seen) {
  try {
    if (news.version == seen) co_await timeout(news.waiters.wait(), 25s);
  } catch (const TimedOut&) {
    co_return http::Response{.status = 204};
  }
  co_return http::Response{.body = fmt::format("{} {}\n", news.version, news.text)};
}

http::Response publish(News& news, std::string text) {
  news.text = std::move(text);
  ++news.version;
  news.waiters.resolve_all();
  return {.status = 204};
}

int main(int argc, char** argv) try {
  const bool has_port = argc == 3 && argv[1] == std::string_view("--port");
  if (argc != 1 && !has_port) throw std::invalid_argument("the only option is --port PORT");
  News news;
  run([&] {
    http::Server server([&](http::Request& request) -> http::Reply {
      if (request.path != "/news") throw http::Refusal(404, "try /news");
      if (request.method == "POST") return publish(news, std::move(request.body));
      return wait_for_news(news, version_in(request));
    });
    const Promise<> interrupted = signalled(SIGINT);
    fmt::print("listening on {}\n", server.listen(has_port ? argv[2] : "12021").to_string());
    std::fflush(stdout);
    await(interrupted);
  });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
