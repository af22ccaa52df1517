// fibloop's server for `make compare-http`, with every option at its default.
// Usage: http_fibloop CERTIFICATE KEY FOLDER

#include <csignal>
#include <set>

#include <fmt/format.h>

#include <bench/http/bodies.hpp>
#include <fibloop/async.hpp>
#include <fibloop/http/event_stream.hpp>
#include <fibloop/http/form.hpp>
#include <fibloop/http/router.hpp>
#include <fibloop/http/static_files.hpp>
#include <fibloop/os/scope_exit.hpp>
#include <fibloop/tls/tls.hpp>
#include <fibloop/websocket/websocket.hpp>

namespace bench {
namespace {

using namespace fibloop;

http::Response greet() { return {.body = std::string(short_body)}; }

Promise<http::Response> greet_in_coroutine() { co_return greet(); }

Promise<> echo(websocket::Socket socket) {
  while (true) {
    const std::optional<websocket::Message> message = co_await socket.receive();
    if (!message) co_return;
    co_await (message->binary ? socket.send_binary(message->data) : socket.send(message->data));
  }
}

Promise<> host(websocket::Socket socket, std::set<websocket::Socket>& room) {
  room.insert(socket);
  const os::ScopeExit leave([&] { room.erase(socket); });
  while (true) {
    const std::optional<websocket::Message> message = co_await socket.receive();
    if (!message) co_return;
    websocket::broadcast(room, message->data);
  }
}

http::Router make_routes() {
  http::Router routes;
  for (int shelf = 0; shelf < shelves; ++shelf) {
    routes.get(
        fmt::format("/api/shelf{}/{{row}}/books/{{title}}", shelf),
        [](http::Request& request) { return http::Response{.body = request.parameter("title")}; });
  }
  routes.post("/form", [](http::Request& request) {
    return http::Response{.body = http::Form(request).required("field9")};
  });
  const http::EventStream events;
  routes.get("/events", [events](http::Request&) { return events.subscribe(); });
  routes.post("/events", [events](http::Request& request) {
    events.send({.data = request.body});
    return greet();
  });
  return routes;
}

/// The peer of the clients' uploads. It keeps nothing, so as to be faster than they are.
Promise<http::Response> count_upload(http::Request& request) {
  for (std::size_t size = 0;;) {
    const std::string piece = co_await request.read();
    if (piece.empty()) co_return http::Response{.body = std::to_string(size)};
    size += piece.size();
  }
}

void serve(const tls::Identity& identity, const char* folder, std::set<websocket::Socket>& room) {
  websocket::Server sockets;
  http::Router routes = make_routes();
  routes.get("/static/{path...}", http::StaticFiles(folder));
  http::Server server([&](http::Request& request) -> http::Reply {
    const std::string_view path = request.path;
    if (path == "/plain") return greet();
    if (path == "/coroutine") return greet_in_coroutine();
    if (path == "/fiber") return spawn([] { return greet(); });
    if (path == "/large") return http::Response{.body = large_body};
    if (path == "/bulk") return http::Response{.body = bulk_body};
    if (path == "/echo") return sockets.accept(request, echo);
    if (path != "/room") return routes(request);
    return sockets.accept(request, [&](websocket::Socket guest) { return host(guest, room); });
  });
  http::Server uploads(count_upload, {.stream_body_if = [](const http::Request&) { return true; }});
  const auto shake_hands = [&](Connection plain) {
    return tls::accept(std::move(plain), identity);
  };
  const Promise<> interrupted = signalled(SIGINT);
  fmt::print("uploads on {}\n", uploads.listen("127.0.0.1:0").to_string());
  fmt::print("TLS on {}\n", server.listen(Listener("127.0.0.1:0"), shake_hands).to_string());
  fmt::print("listening on {}\n", server.listen("127.0.0.1:0").to_string());
  std::fflush(stdout);
  await(interrupted);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("give CERTIFICATE KEY FOLDER");
  std::set<fibloop::websocket::Socket> room;
  fibloop::run([&] { bench::serve({argv[1], argv[2]}, argv[3], room); });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
