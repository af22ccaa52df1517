// uWebSockets for `make compare-http`, with the routes of server.cpp. uwebsockets.sh builds it.

#include <App.h>

#include <iostream>

#include "bodies.hpp"

namespace {

struct NoData {};

auto answer_with(std::string_view body) {
  return [body](auto* response, auto* /*request*/) {
    response->writeHeader("Content-Type", "text/plain; charset=utf-8")->end(body);
  };
}

void announce(us_listen_socket_t* listener) {
  if (listener == nullptr) return;
  const int port = us_socket_local_port(/*ssl=*/0, reinterpret_cast<us_socket_t*>(listener));
  std::cout << "listening on 127.0.0.1:" << port << std::endl;
}

}  // namespace

int main() {
  constexpr unsigned max_message = 1024 * 1024;  // As fibloop's.
  uWS::App app;
  // It has one kind of handler, which stands beside each of ours.
  for (const char* path : {"/plain", "/coroutine", "/fiber"})
    app.get(path, answer_with(bench::short_body));
  app.get("/large", answer_with(bench::large_body));

  const auto echo = [](auto* socket, std::string_view message, uWS::OpCode kind) {
    socket->send(message, kind);
  };
  app.ws<NoData>("/echo", {.maxPayloadLength = max_message, .message = echo});

  app.listen("127.0.0.1", 0, announce).run();
}
