// Long polling: a request that is answered only when there is news.
//   POST /news           publishes its body
//   GET /news?after=N    gives "VERSION TEXT" once the version is not N, or 204 after 25 seconds
// The same, the way a page would do it:
//   POST /form           publishes the form's field "text"
//   GET /events          stays open, and gives each version as a server-sent event
// Usage: example_long_poll [--port PORT]

#include <csignal>

#include <fmt/format.h>

#include <fibloop/async.hpp>
#include <fibloop/http/event_stream.hpp>
#include <fibloop/http/form.hpp>
#include <fibloop/http/router.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

struct News {
  http::ServerEvent latest() const { return {.data = text, .id = std::to_string(version)}; }

  std::uint64_t version = 0;
  std::string text;
  WaitQueue<> waiters;
  http::EventStream events;
};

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
  news.events.send(news.latest());
  return {.status = 204};
}

http::Router routes_for(News& news) {
  http::Router routes;
  routes.post("/news", [&](http::Request& request) { return publish(news, request.body); });
  routes.get("/news", [&](http::Request& request) {
    const auto seen = http::to_integer<std::uint64_t>(request.query("after").value_or("0"));
    return wait_for_news(news, seen);
  });
  routes.post("/form", [&](http::Request& request) {
    return publish(news, http::Form(request).required("text"));
  });
  routes.get("/events", [&](http::Request& request) {
    const bool behind = request.headers.get("Last-Event-ID").value_or("0") != news.latest().id;
    return behind ? news.events.subscribe({news.latest()}) : news.events.subscribe();
  });
  return routes;
}

int main(int argc, char** argv) try {
  const bool has_port = argc == 3 && argv[1] == std::string_view("--port");
  if (argc != 1 && !has_port) throw std::invalid_argument("the only option is --port PORT");
  News news;
  run([&] {
    http::Server server(routes_for(news));
    const Promise<> interrupted = signalled(SIGINT);
    fmt::print("listening on {}\n", server.listen(has_port ? argv[2] : "12021").to_string());
    std::fflush(stdout);
    await(interrupted);
  });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
