// A chat room: every message goes to everyone. Open the address that it prints in two tabs.
// Usage: example_chat [--port PORT]

#include <csignal>
#include <set>

#include <fmt/format.h>

#include <fibloop/async.hpp>
#include <fibloop/http/router.hpp>
#include <fibloop/os/scope_exit.hpp>
#include <fibloop/websocket/websocket.hpp>

using namespace fibloop;

constexpr const char* page =
#include "chat.html.inc"
    ;
constexpr const char* script =
#include "chat.js.inc"
    ;

class Room {
 public:
  Promise<> host(websocket::Socket guest) {
    const int number = ++guests_so_far_;
    guests_.insert(guest);
    const os::ScopeExit leave([&] { guests_.erase(guest); });
    broadcast(fmt::format("guest {} joined", number));
    while (true) {
      const std::optional<websocket::Message> message = co_await guest.receive();
      if (!message) break;
      if (!message->binary) broadcast(fmt::format("guest {}: {}", number, message->data));
    }
    broadcast(fmt::format("guest {} left", number));
  }

 private:
  // It waits for nobody, or one slow guest would stop the room. Whoever lags too far is dropped.
  void broadcast(const std::string& line) { websocket::broadcast(guests_, line); }

  std::set<websocket::Socket> guests_;
  int guests_so_far_ = 0;
};

http::Handler file(const char* type, const char* text) {
  return [type, text](const http::Request&) {
    return http::Response{.headers = {{"Content-Type", type}}, .body = text};
  };
}

void serve(Room& room, std::string_view port) {
  websocket::Server sockets({.max_message = 4096});
  http::Router routes;
  routes.get("/", file("text/html; charset=utf-8", page));
  routes.get("/chat.js", file("text/javascript; charset=utf-8", script));
  routes.get("/room", [&](const http::Request& request) {
    return sockets.accept(request, [&](websocket::Socket guest) { return room.host(guest); });
  });

  http::Server server(routes);
  const Promise<> interrupted = signalled(SIGINT);
  fmt::print("listening on {}\n", server.listen(port).to_string());
  std::fflush(stdout);
  await(interrupted);
  await(sockets.shutdown());  // Each guest is told that the room closes.
}

int main(int argc, char** argv) try {
  const bool has_port = argc == 3 && argv[1] == std::string_view("--port");
  if (argc != 1 && !has_port) throw std::invalid_argument("the only option is --port PORT");
  Room room;
  run([&] { serve(room, has_port ? argv[2] : "12021"); });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
