#include <capstone/web.hpp>

#include <fibloop/async.hpp>
#include <fibloop/http/server.hpp>
#include <fibloop/websocket/websocket.hpp>

namespace capstone {
using namespace fibloop;
using namespace std::chrono_literals;

namespace {

class Web {
 public:
  Web(Listener listener, Calculator& calculator, const ServerOptions& options)
      : calculator_(calculator),
        max_n_(options.protocol.max_n),
        http_([this](http::Request& request) { return route(request); }, limits_for(options)) {
    http_.listen(std::move(listener));
  }

  // A request that is still arriving may yet become a WebSocket, so those are waited for last.
  Promise<> drain() {
    sockets_.shutdown();
    return http_.shutdown().then([this] { return sockets_.shutdown(); });
  }

 private:
  static http::ServerOptions limits_for(const ServerOptions& options) {
    http::ServerOptions limits;
    if (options.idle_timeout > 0s) limits.idle_limit = options.idle_timeout;
    return limits;
  }

  static http::Response error(int status, std::string_view cause) {
    return {.status = status, .body = fmt::format("error: {}\n", cause)};
  }

  http::Reply route(const http::Request& request) {
    constexpr std::string_view prefix = "/fib/";
    const std::string_view path = request.path;
    const std::string_view method = request.method;
    if (path == "/ws") {
      return sockets_.accept(request, [this](websocket::Socket socket) { return talk(socket); });
    }
    if (!path.starts_with(prefix)) return error(404, "try /fib/30, or a WebSocket at /ws");
    if (method != "GET" && method != "HEAD") {
      http::Response refusal = error(405, "use GET");
      refusal.headers.add("Allow", "GET, HEAD");
      return refusal;
    }

    const service::Request asked = parse(path.substr(prefix.size()));
    if (is_quick(asked)) {
      return http::Response{.status = asked.fault == service::Fault::none ? 200 : 400,
                            .body = Calculator::compute(asked)};
    }
    return compute_slowly(asked).then([](std::string line) {
      return http::Response{.status = line.starts_with("error") ? 503 : 200,
                            .body = std::move(line)};
    });
  }

  Promise<> talk(websocket::Socket socket) {
    while (true) {
      const std::optional<websocket::Message> message = co_await socket.receive();
      if (!message) co_return;
      const service::Request asked = parse(message->data);
      std::string line;
      if (is_quick(asked)) {
        line = Calculator::compute(asked);
      } else {
        line = co_await compute_slowly(asked);
      }
      line.pop_back();  // A message needs no newline to end it.
      const bool open = co_await socket.send(line);
      if (!open) co_return;
    }
  }

  service::Request parse(std::string_view text) const {
    if (text.ends_with('\n')) text.remove_suffix(1);
    return service::parse_request(text, max_n_)
        .value_or(service::Request{.fault = service::Fault::not_a_number});
  }

  bool is_quick(const service::Request& request) const {
    return request.fault != service::Fault::none ||
           (request.n < first_slow_n && !calculator_.offloads(request));
  }

  Promise<std::string> compute_slowly(const service::Request& request) {
    if (calculator_.offloads(request)) return calculator_.offload(request);
    // Waiting a tick lets earlier replies go out first.
    return sleep(0s).then([request] { return Calculator::compute(request); });
  }

  Calculator& calculator_;
  int max_n_;
  websocket::Server sockets_;
  http::Server http_;
};

}  // namespace

Function<Promise<>()> serve_web(Listener listener, Calculator& calculator,
                                const ServerOptions& options) {
  return [web = std::make_unique<Web>(std::move(listener), calculator, options)] {
    return web->drain();
  };
}

}  // namespace capstone
