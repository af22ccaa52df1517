// `fibbench live` records a server, and serves the timeline's page, which asks for the news ten
// times a second.

#include <csignal>
#include <cstdio>

#include <fmt/format.h>

#include <fibbench/command_line.hpp>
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

/// Without a `port`, it takes the usual one, or a free one if that is taken.
os::Socket listen_on_loopback(std::optional<int> port, int usual) {
  const auto listen = [](int number) {
    return os::Socket::listen(os::Address::parse(std::to_string(number)), 128);
  };
  try {
    return listen(port.value_or(usual));
  } catch (const std::system_error& error) {
    if (port || error.code() != std::errc::address_in_use) throw;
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
  LiveTimeline(const Target& target, std::optional<int> client_port)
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

void serve(const Target& target, std::optional<int> page_port, std::optional<int> client_port) {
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

int main(int argc, char** argv) {
  bench::timeline::Target target;
  std::optional<int> page_port;
  std::optional<int> client_port;
  CLI::App app("Shows a server in a browser while it runs.", "fibbench live");
  app.add_option("COMMAND", target.command, "The server, after --")->required();
  bench::add_number(app, "--port", target.port, 1, 65535, "The port of a server that prints none");
  app.add_flag("--system-calls", target.system_calls, "Show its system calls, and not its trace");
  bench::add_number(app, "--page-port", page_port, 0, 65535, "For the page (12020, or a free one)");
  bench::add_number(app, "--client-port", client_port, 0, 65535, "For nc (12021, or a free one)");
  app.callback([&] { bench::timeline::serve(target, page_port, client_port); });
  return bench::run_command_line(app, argc, argv);
}
