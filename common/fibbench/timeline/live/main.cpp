// The program that `fibbench live` hands over to, once it has checked the command line:
//   fibbench_live PAGE_PORT CLIENT_PORT SERVER_PORT SYSTEM_CALLS COMMAND...
// It records the server, and serves the timeline's page, which asks for the news ten times a
// second.

#include <csignal>
#include <cstdio>

#include <fmt/format.h>

#include <fibbench/timeline/live/audience.hpp>
#include <fibbench/timeline/page.hpp>
#include <fibloop/http/server.hpp>
#include <fibloop/loop/loop.hpp>

namespace bench::timeline {
namespace {

namespace http = fibloop::http;
namespace os = fibloop::os;
using namespace std::chrono_literals;

/// Past this many entries the older half is forgotten, here and on the page.
constexpr std::size_t most_entries = 100'000;

/// A `port` of -1 means the usual one, or a free one if that is taken.
os::Socket listen_on_loopback(int port, int usual) {
  const auto listen = [](int number) {
    return os::Socket::listen(os::Address::parse(std::to_string(number)), 128);
  };
  try {
    return listen(port < 0 ? usual : port);
  } catch (const std::system_error& error) {
    if (port >= 0 || error.code() != std::errc::address_in_use) throw;
    return listen(0);
  }
}

/// Any site that is open in the browser can send requests to loopback, under our name or its own.
void require_own_page(const http::Request& request) {
  const std::string host(request.headers.get("Host").value_or(""));
  const std::string name = host.substr(0, host.rfind(':'));
  const auto origin = request.headers.get("Origin");
  const std::string site(request.headers.get("Sec-Fetch-Site").value_or("none"));
  const bool from_elsewhere = origin ? *origin != "http://" + host : request.method == "POST";
  const bool embedded = site != "none" && site != "same-origin" && request.path != "/";
  if ((name != "127.0.0.1" && name != "localhost") || from_elsewhere || embedded) {
    throw http::Refusal(403, "Only this server's own page may ask it.");
  }
}

http::Response response(std::string_view type, std::string body) {
  http::Response response{.body = std::move(body)};
  response.headers.set("Content-Type", fmt::format("{}; charset=utf-8", type));
  response.headers.set("Cache-Control", "no-store");
  response.headers.set("X-Content-Type-Options", "nosniff");
  response.headers.set("Content-Security-Policy",
                       "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
                       "img-src data:; connect-src 'self'; frame-ancestors 'none'");
  return response;
}

class LiveTimeline {
 public:
  LiveTimeline(const Target& target, int client_port)
      : recorder_(target), audience_(recorder_, listen_on_loopback(client_port, 12021)) {}

  int client_port() const { return audience_.port(); }

  void tick() {
    audience_.exchange();
    recorder_.catch_up();
    recorder_.notice_ending();
    if (recording_.size() > most_entries) {
      recording_.keep_last(most_entries / 2);
      ++edition_;
    }
    for (; notices_printed_ < recording_.notices.size(); ++notices_printed_) {
      fmt::print(stderr, "{}\n", recording_.notices[notices_printed_]);
    }
  }

  http::Response answer(const http::Request& request) {
    require_own_page(request);
    const std::string route = request.method + ' ' + request.path;
    if (route == "GET /") return response("text/html", page_showing("null"));
    if (route == "GET /news") return response("application/json", news(request));
    if (route != "POST /press") throw http::Refusal(404, "The page is at /.");
    audience_.press(request.query("action").value_or(""), request.query("client").value_or(""));
    return {.status = 204};
  }

 private:
  /// See `News` in live.js.
  std::string news(const http::Request& request) {
    const auto number = [&](std::string_view name) {
      return http::to_integer<std::size_t>(request.query(name).value_or(""));
    };
    const std::size_t first = number("edition") == edition_ ? number("have") : 0;
    return fmt::format(R"({{"edition":{},"port":{},"clients":{},"batch":{}}})", edition_,
                       client_port(), audience_.buttons_json(),
                       batch_json(recording_, sources_, first));
  }

  Recorder recorder_;
  Recording& recording_ = recorder_.recording();
  Sources sources_;
  Audience audience_;
  std::size_t notices_printed_ = 0;
  // Changes whenever entries are dropped. A page left open from an earlier run has another one.
  std::size_t edition_ = Clock::now().time_since_epoch() / 1ms;
};

void serve(const Target& target, int page_port, int client_port) {
  LiveTimeline timeline(target, client_port);
  fibloop::Loop loop;
  http::Server server(
      [&](const http::Request& request) -> http::Reply { return timeline.answer(request); });
  const os::Address address =
      server.listen(fibloop::Listener(listen_on_loopback(page_port, 12020)));
  const fibloop::Handle ticks = loop.every(4ms, [&] { timeline.tick(); });
  const fibloop::Handle interrupt = loop.on_signal(SIGINT, [&] { loop.stop(); });
  const fibloop::Handle termination = loop.on_signal(SIGTERM, [&] { loop.stop(); });

  fmt::print("Open this page in a browser: http://{}/\n", address.to_string());
  fmt::print("Press its buttons, or type into: nc 127.0.0.1 {}\n", timeline.client_port());
  fmt::print("Ctrl-C stops it.\n");
  std::fflush(stdout);
  loop.run();
}

}  // namespace
}  // namespace bench::timeline

int main(int argc, char** argv) try {
  if (argc < 6) throw std::invalid_argument("use `fibbench live -- COMMAND`");
  const bench::timeline::Target target{
      {argv + 5, argv + argc}, std::stoi(argv[3]), std::stoi(argv[4]) != 0};
  bench::timeline::serve(target, std::stoi(argv[1]), std::stoi(argv[2]));
} catch (const std::exception& error) {
  fmt::print(stderr, "fibbench: {}\n", error.what());
  return 1;
}
