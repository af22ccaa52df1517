// fibloop's server for `make compare-http`, with every option at its default. It has a loop for
// each core that it may use. Usage: http_fibloop CERTIFICATE KEY FOLDER

#include <csignal>

#include <fmt/format.h>

#include <bench/http/bodies.hpp>
#include <fibloop/fibloop.hpp>
#include <fibloop/http/router.hpp>
#include <fibloop/http/static_files.hpp>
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

void serve(const tls::Identity& identity, const char* folder) {
  websocket::Server sockets;
  http::Router routes;
  routes.get("/static/{path...}", http::StaticFiles(folder));
  routes.get("/compute/{steps}", [](http::Request& request) {
    return http::Response{.body = computed_body(std::stoi(request.parameter("steps")))};
  });
  http::Server server([&](http::Request& request) -> http::Reply {
    const std::string_view path = request.path;
    if (path == "/plain") return greet();
    if (path == "/coroutine") return greet_in_coroutine();
    if (path == "/fiber") return spawn([] { return greet(); });
    if (path == "/large") return http::Response{.body = large_body};
    if (path == "/bulk") return http::Response{.body = bulk_body};
    if (path == "/echo") return sockets.accept(request, echo);
    return routes(request);
  });
  const auto shake_hands = [&](Connection plain) {
    return tls::accept(std::move(plain), identity);
  };
  const Promise<> interrupted = signalled(SIGINT);
  const os::Address secure = server.listen(Listener("127.0.0.1:0"), shake_hands);
  const os::Address plain = server.listen("127.0.0.1:0");
  if (loop_index() == 0)
    fmt::print("TLS on {}\nlistening on {}\n", secure.to_string(), plain.to_string());
  std::fflush(stdout);
  await(interrupted);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("give CERTIFICATE KEY FOLDER");
  fibloop::run_on_every_core([argv] { bench::serve({argv[1], argv[2]}, argv[3]); });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
