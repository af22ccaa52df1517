// `make compare-http`: HTTP, WebSocket and TLS beside uWebSockets, nginx, Go and Node.
// Usage: compare_http [--uwebsockets] [SECONDS [ROUNDS]] [WORD...]

#include <unistd.h>

#include <bench/http/bodies.hpp>
#include <bench/http/clients.hpp>
#include <bench/http/load.hpp>
#include <fibbench/compare/machine.hpp>

namespace bench {
namespace {

const std::string hello(short_body);

// With Host, these make ten.
constexpr const char* browser_headers =
    "Connection: keep-alive\r\n"
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/126.0.0.0 Safari/537.36\r\n"
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,*/*;q=0.8\r\n"
    "Accept-Encoding: gzip, deflate, br, zstd\r\n"
    "Accept-Language: en-US,en;q=0.9\r\n"
    "Sec-Fetch-Dest: document\r\n"
    "Sec-Fetch-Mode: navigate\r\n"
    "Upgrade-Insecure-Requests: 1\r\n"
    "Cookie: session=0123456789abcdef0123456789abcdef; theme=dark\r\n";

/// Sets the matches up. A server has the first core, and the load or the client the last.
class Matches {
 public:
  explicit Matches(bool with_uwebsockets) : with_uwebsockets_(with_uwebsockets) {
    pin(::getpid(), {every_core_.back()});
  }

  Match beside_uwebsockets(const Load& load, double target = 1) const {
    Match match{under(load, start_fibloop(core_))};
    if (with_uwebsockets_) {
      match.peers.push_back({"uWebSockets", under(load, start_uwebsockets(core_)), target});
    }
    return match;
  }

  /// `target` is for the peers other than uWebSockets.
  Match beside_all(const Load& load, double target) const {
    Match match = beside_uwebsockets(load);
    match.peers.push_back({"nginx", under(load, start_nginx(core_)), target});
    match.peers.push_back({"Go", under(load, start_go(core_)), target});
    match.peers.push_back({"Node", under(load, start_node(core_)), target});
    return match;
  }

  Match beside_nginx(Load load, bool sendfile = false) const {
    load.connections = 16;
    return {
        under(load, start_fibloop(core_)),
        {{sendfile ? "nginx, sendfile" : "nginx", under(load, start_nginx(core_, sendfile)), 1}}};
  }

  Match computing_on_every_core() const {
    constexpr int steps = 50'000;
    const Load load{"/compute/" + std::to_string(steps), computed_body(steps)};
    const double nearly_linear = 0.9 * double(every_core_.size());
    return {under(load, start_fibloop(every_core_)),
            {{"one loop", under(load, start_fibloop(core_)), nearly_linear},
             {"Go", under(load, start_go(every_core_)), 1}}};
  }

  Match clients() const {
    const WebServer nginx = start_nginx(core_);
    const auto url = [nginx] { return "http://" + nginx.address.to_string() + "/plain"; };
    return {on_a_loop([url](Seconds length) { return fetch_with_fibloop(url(), length); }),
            {{"Go", self_timed({FIBLOOP_BIN_DIR "/http_client_go", url()}), 1},
             {"bare libcurl", std::bind_front(fetch_with_libcurl, url())}}};
  }

 private:
  bool with_uwebsockets_;
  Cores every_core_ = Machine::examine().cores;
  Cores core_{every_core_.front()};
};

std::vector<Benchmark> http_rows(const Matches& run) {
  const auto pipelined = [](const char* path) {
    return Load{.path = path, .text = hello, .depth = 16};
  };
  const Load echo{.path = "/echo", .text = std::string(20, 'x'), .depth = 16, .websocket = true};
  const Load bulk_file{.path = "/static/bulk", .text = bulk_body, .by_cpu = true};
  const Load bulk_by_tls{.path = "/bulk", .text = bulk_body, .secure = true, .by_cpu = true};
  return {
      {"HTTP: one at a time, with a browser's headers",
       [=] { return run.beside_all({"/plain", hello, browser_headers}, 1); }},
      {"HTTP: 16 pipelined", [=] { return run.beside_all(pipelined("/plain"), 4); }},
      {"HTTP: 16 pipelined, to a coroutine",
       [=] { return run.beside_uwebsockets(pipelined("/coroutine"), 0.8); }},
      {"HTTP: 16 pipelined, to a fiber",
       [=] { return run.beside_uwebsockets(pipelined("/fiber"), 0.8); }},
      {"HTTP: a body of 64 KiB", [=] { return run.beside_uwebsockets({"/large", large_body}); }},
      {"HTTP: a handler that computes, on every core",
       [=] { return run.computing_on_every_core(); }},
      {"Static file: 4 KiB", [=] { return run.beside_nginx({"/static/page.html", page_body}); }},
      {"Static file: 1 MiB, by the server's CPU",
       [=] { return run.beside_nginx(bulk_file, /*sendfile=*/true); }},
      {"TLS: a body of 1 MiB, by the server's CPU", [=] { return run.beside_nginx(bulk_by_tls); }},
      {"WebSocket: echo, 16 in flight", [=] { return run.beside_uwebsockets(echo); }},
      {"HTTP client: 16 at once", [=] { return run.clients(); }}};
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  std::span<char*> arguments(argv + 1, argv + argc);
  const bool with_uwebsockets = argc > 1 && argv[1] == std::string_view("--uwebsockets");
  if (with_uwebsockets) {
    arguments = arguments.subspan(1);
  } else {
    std::puts("UWEBSOCKETS=FOLDER adds uWebSockets, the only peer in some rows.");
  }
  return bench::run_benchmarks(arguments, bench::http_rows(bench::Matches(with_uwebsockets)));
}
