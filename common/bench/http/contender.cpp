// fibloop for `make compare-http`, as a server or as a client, with every option at its default.
// Usage: http_fibloop serve CERTIFICATE KEY, or http_fibloop fetch URL SECONDS

#include <csignal>
#include <set>

#include <fmt/format.h>

#include <bench/http/bodies.hpp>
#include <fibloop/async.hpp>
#include <fibloop/http/client.hpp>
#include <fibloop/http/server.hpp>
#include <fibloop/os/scope_exit.hpp>
#include <fibloop/tls/tls.hpp>
#include <fibloop/websocket/websocket.hpp>

namespace bench {
namespace {

using namespace fibloop;

constexpr int fetchers = 16;

http::Response greet() { return {.body = std::string(short_body)}; }

Promise<http::Response> greet_in_coroutine() { co_return greet(); }

Promise<> echo(websocket::Socket socket) {
  while (true) {
    const std::optional<websocket::Message> message = co_await socket.receive();
    if (!message) co_return;
    co_await (message->binary ? socket.send_binary(message->data) : socket.send(message->data));
  }
}

Promise<> broadcast(websocket::Socket socket, std::set<websocket::Socket>& room) {
  room.insert(socket);
  const os::ScopeExit leave([&] { room.erase(socket); });
  while (true) {
    const std::optional<websocket::Message> message = co_await socket.receive();
    if (!message) co_return;
    for (const websocket::Socket& guest : room) guest.send(message->data).detach();
  }
}

void serve(const tls::Identity& identity, std::set<websocket::Socket>& room) {
  websocket::Server sockets;
  http::Server server([&](http::Request& request) -> http::Reply {
    const std::string_view path = request.path;
    if (path == "/plain") return greet();
    if (path == "/coroutine") return greet_in_coroutine();
    if (path == "/fiber") return spawn([] { return greet(); });
    if (path == "/large") return http::Response{.body = large_body};
    if (path == "/bulk") return http::Response{.body = bulk_body};
    if (path == "/echo") return sockets.accept(request, echo);
    if (path != "/room") throw http::Refusal(404, "no such page");
    return sockets.accept(request, [&](websocket::Socket guest) { return broadcast(guest, room); });
  });
  const auto shake_hands = [&](Connection plain) {
    return tls::accept(std::move(plain), identity);
  };
  const Promise<> interrupted = signalled(SIGINT);
  fmt::print("TLS on {}\n", server.listen(Listener("127.0.0.1:0"), shake_hands).to_string());
  fmt::print("listening on {}\n", server.listen("127.0.0.1:0").to_string());
  std::fflush(stdout);
  await(interrupted);
}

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
  const std::string_view role = argc == 4 ? argv[1] : "";
  if (role == "serve") {
    std::set<fibloop::websocket::Socket> room;
    fibloop::run([&] { bench::serve({argv[2], argv[3]}, room); });
  } else if (role == "fetch") {
    fibloop::run([&] { bench::fetch(argv[2], std::chrono::duration<double>(std::stod(argv[3]))); });
  } else {
    throw std::invalid_argument("give serve CERTIFICATE KEY, or fetch URL SECONDS");
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
