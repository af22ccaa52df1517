#include <capstone/web.hpp>

#include <fibloop/async.hpp>
#include <fibloop/http/server.hpp>
#include <fibloop/os/scope_exit.hpp>
#include <fibloop/websocket/websocket.hpp>

namespace capstone {
using namespace fibloop;

namespace {

class Web final : public Frontend {
 public:
  Web(Listener listener, Calculator& calculator, const FrontendOptions& options)
      : calculator_(calculator),
        max_n_(options.protocol.max_n),
        sockets_(socket_limits(options)),
        http_([this](http::Request& request) { return route(request); },
              http_limits(options.idle_timeout)) {
    http_.listen(std::move(listener));
  }

  // A request that is still arriving may yet become a WebSocket, so those are waited for last.
  Promise<> drain() override {
    const auto note_loss = [this](const TimedOut& /*stalled*/) { lost_replies_ = true; };
    sockets_.shutdown().catch_error<TimedOut>(note_loss).detach();
    http_drained_ = http_.shutdown().catch_error<TimedOut>(note_loss);
    return http_drained_.then([this] { return sockets_.shutdown(); })
        .catch_error<TimedOut>(note_loss);
  }

  bool owes_replies() const override {
    return lost_replies_ || http_drained_.pending() || talks_ > 0;
  }

 private:
  static http::ServerOptions http_limits(Delay idle_timeout) {
    http::ServerOptions limits;
    if (idle_timeout < Delay(Duration::max())) {
      limits.idle_limit = idle_timeout;
      limits.read_limit = std::min(limits.read_limit, idle_timeout);
    }
    return limits;
  }

  static websocket::Options socket_limits(const FrontendOptions& options) {
    websocket::Options limits{.idle_limit = options.idle_timeout};
    // The grace period must end a long computation before this limit does: it sets the exit code.
    limits.close_limit = limits.close_limit.value + options.grace.value;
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
    if (calculator_.fits_into_turn(asked)) {
      return http::Response{.status = asked.fault == service::Fault::none ? 200 : 400,
                            .body = Calculator::compute(asked)};
    }
    return calculator_.compute_later(asked).then([](std::string line) {
      return http::Response{.status = line.starts_with("error") ? 503 : 200,
                            .body = std::move(line)};
    });
  }

  Promise<> talk(websocket::Socket socket) {
    ++talks_;
    const os::ScopeExit leave([this] { --talks_; });
    while (true) {
      const std::optional<websocket::Message> message = co_await socket.receive();
      if (!message) co_return;
      const service::Request asked = parse(message->data);
      std::string line;
      if (calculator_.fits_into_turn(asked)) {
        line = Calculator::compute(asked);
      } else {
        line = co_await compute_unless_gone(asked, socket);
        if (line.empty()) co_return;
      }
      line.pop_back();  // A message needs no newline to end it.
      const bool open = co_await socket.send(line);
      if (!open) co_return;
    }
  }

  /// Empty if the client leaves first, which drops the job.
  Promise<std::string> compute_unless_gone(service::Request request, websocket::Socket socket) {
    std::string line;
    const Promise<> gone = socket.departure();
    if (!gone.pending()) co_return line;
    const Promise<> computed = calculator_.compute_later(request).then(
        [&line](std::string reply) { line = std::move(reply); });
    co_await race(computed, gone);
    co_return line;
  }

  service::Request parse(std::string_view text) const {
    if (text.ends_with('\n')) text.remove_suffix(1);
    return service::parse_request(text, max_n_)
        .value_or(service::Request{.fault = service::Fault::not_a_number});
  }

  Calculator& calculator_;
  int max_n_;
  int talks_ = 0;
  bool lost_replies_ = false;
  Promise<> http_drained_;
  websocket::Server sockets_;
  http::Server http_;
};

}  // namespace

std::unique_ptr<Frontend> serve_web(Listener listener, Calculator& calculator,
                                    const FrontendOptions& options) {
  return std::make_unique<Web>(std::move(listener), calculator, options);
}

}  // namespace capstone
