// A WebSocket server on loopback whose task echoes, and clients that speak raw frames to it.
#pragma once

#include <common/fibloop/websocket/masked.hpp>
#include <fibloop/http/server.hpp>
#include <fibloop/websocket/websocket.hpp>
#include <support/net.hpp>

namespace websocket_tests {
using namespace fibloop;
using namespace std::chrono_literals;
using namespace std::string_literals;
using namespace support;
using testing::HasSubstr;
using testing::StartsWith;
using websocket::detail::Opcode;
using websocket::detail::Outgoing;
using Cause = websocket::CloseStatus::Cause;

inline std::string close_frame(int code) {
  return "\x88\x02" + websocket::detail::close_payload(code);
}

class WebSocket : public testing::Test {
 protected:
  /// Echoes, in a fiber. A few words make it do something else.
  void talk(const websocket::Socket& socket) {
    latest = socket;
    const os::ScopeExit count([this] { ++ended; });
    if (never_receives) feed(socket);
    while (const auto message = await(socket.receive())) {
      ++received;
      if (message->data == "bye") return;
      if (message->data == "throw") throw Cancelled();
      if (message->data == "wait") await(gate.promise());
      if (message->data == "subscribe") feed(socket);
      if (message->data == "work") await(race(sleep(1h), socket.departure()));
      await(message->binary ? socket.send_binary(message->data) : socket.send(message->data));
    }
  }

  /// Only sends, and as a first draft would, it never looks at what `send` gives.
  static void feed(const websocket::Socket& socket) {
    while (true) {
      await(socket.send("."));
      await(sleep(10ms));
    }
  }

 public:
  static std::string handshake(const std::string& fields = "") {
    return "GET / HTTP/1.1\r\nHost: here.test:81\r\n" + fields +
           "Connection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\nSec-WebSocket-Version: 13\r\n"
           "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
  }

 protected:
  std::string answer_to(const std::string& request) {
    RawClient client(address);
    client.send(request);
    return client.read_through("\r\n\r\n");
  }

  RawClient join(const std::string& early = "") {
    RawClient client(address);
    client.send(handshake() + early);
    EXPECT_THAT(client.read_through("\r\n\r\n"), HasSubstr(": s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"));
    return client;
  }

  /// The socket of the client that has just joined.
  websocket::Socket newcomer() {
    run_until([&] { return latest.has_value(); });
    return *std::exchange(latest, std::nullopt);
  }

  bool never_receives = false;
  int received = 0;
  int ended = 0;
  Loop loop;
  Deferred<> gate;
  std::optional<websocket::Socket> latest;
  std::optional<websocket::Server> sockets{std::in_place};
  http::Server server{[this](http::Request& request) {
    return sockets->accept(request, [this](websocket::Socket socket) { talk(socket); });
  }};
  const os::Address address = server.listen("0");
};

}  // namespace websocket_tests
