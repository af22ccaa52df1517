// uWebSockets for `make compare-http`, with the routes of contender.cpp. uwebsockets.sh builds it.

#include <App.h>

#include <iostream>
#include <set>

#include "bodies.hpp"

namespace {

struct NoData {};

auto answer_with(std::string_view body) {
  return [body](auto* response, auto* /*request*/) {
    response->writeHeader("Content-Type", "text/plain; charset=utf-8")->end(body);
  };
}

void add_shelves(uWS::App& app) {
  for (int shelf = 0; shelf < bench::shelves; ++shelf) {
    app.get("/api/shelf" + std::to_string(shelf) + "/:row/books/:title",
            [](auto* response, auto* request) {
              answer_with(request->getParameter(1))(response, request);
            });
  }
}

std::set<uWS::HttpResponse<false>*> subscribers;
std::string unsent_events;

// The loop has one cork, which a handler holds for its own socket. So this runs after the handlers,
// and each subscriber gets all the new events in one system call.
void send_events() {
  if (unsent_events.empty()) return;
  for (auto* const client : subscribers) client->cork([client] { client->write(unsent_events); });
  unsent_events.clear();
}

void add_events(uWS::App& app) {
  app.get("/events", [](auto* response, auto* /*request*/) {
    subscribers.insert(response);
    response->onAborted([response] { subscribers.erase(response); });
    response->writeHeader("Content-Type", "text/event-stream")->write(":\n\n");
  });
  app.post("/events", [](auto* response, auto* /*request*/) {
    response->onAborted([] {});
    response->onData([response, text = std::string()](std::string_view piece, bool last) mutable {
      text += piece;
      if (!last) return;
      unsent_events.append("data: ").append(text).append("\n\n");
      response->end(bench::short_body);
    });
  });
  uWS::Loop::get()->addPostHandler(&subscribers, [](uWS::Loop*) { send_events(); });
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
  app.get("/plain", answer_with(bench::short_body));
  app.get("/large", answer_with(bench::large_body));

  const auto echo = [](auto* socket, std::string_view message, uWS::OpCode kind) {
    socket->send(message, kind);
  };
  app.ws<NoData>("/echo", {.maxPayloadLength = max_message, .message = echo});

  const auto join = [](auto* socket) { socket->subscribe("room"); };
  const auto broadcast = [&app](auto* /*socket*/, std::string_view message, uWS::OpCode kind) {
    app.publish("room", message, kind);
  };
  app.ws<NoData>("/room", {.maxPayloadLength = max_message, .open = join, .message = broadcast});

  add_shelves(app);
  add_events(app);
  app.listen("127.0.0.1", 0, announce).run();
}
